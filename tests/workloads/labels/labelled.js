const { AsyncLocalStorage, createHook } = require("node:async_hooks");

const addon = { exports: {} };
process.dlopen(addon, process.argv[2]);
const setLabel = addon.exports;
const endpoint = new AsyncLocalStorage();
createHook({ before: () => setLabel("endpoint", endpoint.getStore()) }).enable();

function burn() {
  let value = 0;
  for (const end = Date.now() + 20; Date.now() < end; ) value = (value * 31 + 1) | 0;
  return value;
}
const checkout = () => burn();
const unlabelled = () => burn();

async function serve(work) {
  for (let turn = 0; turn < 50; turn++) {
    await new Promise(setImmediate);
    work();
  }
}
endpoint.run("/checkout", serve, checkout);
serve(unlabelled);
