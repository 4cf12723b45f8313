// Profiles itself with Pyroscope's Node.js SDK, for the server at the given URL, until it is killed.
const Pyroscope = require("@pyroscope/nodejs");

Pyroscope.init({
  appName: "my.service",
  serverAddress: process.argv[2],
  authToken: process.env.PILOTLIGHT_TOKEN,
  tags: { env: "test" },
  flushIntervalMs: 2000,
  wall: { collectCpuTime: true },
});
Pyroscope.start();

const kept = [];

function hotFunction() {
  let sum = 0;
  for (let step = 0; step < 5e6; ++step) sum += Math.sqrt(step);
  kept.push(new Array(50_000).fill(sum));
}

setInterval(hotFunction, 100);
