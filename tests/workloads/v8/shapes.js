'use strict';
// The ways in which V8's frames mix with others. The argument picks one.
const crypto = require('crypto');
const fs = require('fs');
const vm = require('vm');
const { Worker, isMainThread } = require('worker_threads');
const { repeat, steady } = require('./steady.js');

function spin(turns = 1e6) {
  let value = 1;
  for (let turn = 0; turn < turns; ++turn) value = (Math.imul(value, 31) + turn) | 0;
  return value;
}

// (func (export "count") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
const COUNT_DOWN = '0061736d0100000001050160017f000302010007090105636f756e7400000a10010e000340200041016b22000d000b0b';

const shapes = {
  reentry() {
    globalThis.calledBack = function calledBack() { return spin() + 1; };
    const script = new vm.Script('(function inScript() { return calledBack() + 1; })()');
    steady(function callsOut() { script.runInThisContext(); });
  },
  native() {
    const data = Buffer.alloc(4 << 20);
    steady(function hashes() { crypto.createHash('sha256').update(data).digest(); });
  },
  builtins() {
    const objects = Array.from({ length: 2000 }, (_, index) => ({ [`key${index % 50}`]: 0, index }));
    function looksUp(object) { return object.index + object.index; }
    steady(function maps() { for (let turn = 0; turn < 50; ++turn) objects.map(looksUp); });
  },
  regexp() {
    const text = 'ab'.repeat(600);
    steady(function matches() { /(a|b)*c\d/.test(text); });
  },
  wasm() {
    const code = new WebAssembly.Module(Buffer.from(COUNT_DOWN, 'hex'));
    const { count } = new WebAssembly.Instance(code).exports;
    steady(function counts() { count(1e7); });
  },
  deep() {
    function descend(depth) { return depth === 0 ? spin(1e7) : descend(depth - 1) + 1; }
    steady(function dives() { descend(1000); });
  },
  names() {
    const made = vm.runInThisContext(
      '// é𝒳\r\n\r\nvar holder = {};\r\nholder.größe𝒳 = function (next) { return next() + 1; }',
      { filename: '/made up/ü.js', lineOffset: 100 });
    function* generates() { for (;;) yield made(() => spin() + 1); }
    const generator = generates();
    class Built { constructor() { generator.next(); } }
    steady(function builds() { new Built(); });
  },
  // Functions that are alike come and go at the same addresses. Each calls only its own partner.
  churn() {
    let number = 0;
    steady(function churns() {
      const id = String(number++).padStart(5, '0');
      new Function(`
        function callee${id}(n) { let v = 1; while (n--) v = (v * 31 + n) | 0; return v; }
        return function caller${id}() { for (let i = 0; i < 300; ++i) callee${id}(3000); }`)()();
      if (number % 8 === 0) globalThis.gc();
    }, 1.5);
  },
  worker() {
    if (isMainThread) new Worker(__filename, { argv: ['worker'] });
    else steady(function inWorker() { spin(); });
  },
  waits() {
    const cell = new Int32Array(new SharedArrayBuffer(4));
    function sleeps() { Atomics.wait(cell, 0, 0, 20); }
    function touches() { Buffer.allocUnsafeSlow(40 << 20).fill(1); }
    repeat(spin, 0.3);
    for (let turn = 0; turn < 30; ++turn) sleeps();
    for (let turn = 0; turn < 10; ++turn) touches();
  },
  blocked() {
    console.log('ready');
    (function readsForever() { fs.readSync(0, Buffer.alloc(1)); })();
  },
};
shapes[process.argv[2]]();
