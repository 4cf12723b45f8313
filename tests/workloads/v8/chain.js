'use strict';
// A known chain of calls. The tests find lines by the comments that end them.
const { steady } = require('./steady.js');

function inner(seed) { // start of inner
  let value = seed;
  for (let turn = 0; turn < 300; ++turn) value = (Math.imul(value, 31) + turn) | 0; // in inner
  return value;
}

class Middle {
  step(seed) { // start of step
    const next = seed + 1;

    return inner(next) & 0xffff; // in step
  }
}

const middle = new Middle();
const outer = (seed) => { // start of outer
  const next = seed + 2;
  return middle.step(next) + 1; // in outer
};

function drive() {
  let sum = 0;
  for (let turn = 0; turn < 10000; ++turn) sum ^= outer(turn);
  return sum;
}

steady(drive, Number(process.argv[2] ?? 0.7));
