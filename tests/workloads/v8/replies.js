// Asks a slow and a quick server of its own, over connections that it keeps, and keeps a third that
// it has finished with. Prints "name nanoseconds" by its own clock, and "name_port number".
// usage: replies.js SECONDS
const http = require("node:http");

const agent = new http.Agent({ keepAlive: true });
const get = (port) =>
  new Promise((done) => {
    http.get({ host: "127.0.0.1", port, agent }, (reply) => reply.resume().on("end", done));
  });
const sleep = (millis) => new Promise((done) => setTimeout(done, millis));

async function ask(name, delay, pause, seconds) {
  const server = http.createServer((_, reply) => {
    if (delay === 0) reply.end("ok");
    else setTimeout(() => reply.end("ok"), delay);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const { port } = server.address();
  const deadline = performance.now() + 1000 * seconds;
  let took = 0;
  do {
    const start = performance.now();
    await get(port);
    took += performance.now() - start;
    if (pause !== 0) await sleep(pause);
  } while (performance.now() < deadline);
  console.log(`${name} ${took * 1e6}\n${name}_port ${port}`);
}

const seconds = Number(process.argv[2]);
Promise.all([
  ask("slow", 200, 0, seconds),
  ask("quick", 30, 90, seconds),
  ask("finished", 0, 0, 0),
]).then(() => process.exit(0));
