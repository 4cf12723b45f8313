// Works and waits only inside the runtime, for as many rounds as its argument says.

const order = Array.from({ length: 20000 }, (_, line) => ({ line }));
const never = new Int32Array(new SharedArrayBuffer(4));

function encodeOrder() {
  return JSON.stringify(order);
}

function awaitReply() {
  Atomics.wait(never, 0, 0, 10);
}

for (let round = 0; round < Number(process.argv[2]); round++) {
  encodeOrder();
  awaitReply();
}
