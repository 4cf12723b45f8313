// usage: node load.js pause|work SECONDS. See bench/runtimes.py.
"use strict";
const util = require("node:util");

const DEPTH = 32;
const WARM_UP_SECONDS = 1.5;
const SHORTEST_GAP_NS = 2000;

function gapsDuring(seconds) {
  const gaps = [];
  let last = performance.now();
  const end = last + seconds * 1e3;
  while (last < end) {
    const now = performance.now();
    if ((now - last) * 1e6 > SHORTEST_GAP_NS) gaps.push(Math.round((now - last) * 1e6));
    last = now;
  }
  return gaps;
}

function pause(seconds) {
  gapsDuring(WARM_UP_SECONDS);
  const gaps = gapsDuring(seconds).sort((a, b) => a - b);
  const total = gaps.reduce((sum, gap) => sum + gap, 0);
  console.log(`median_ns=${gaps[gaps.length >> 1] ?? 0} total_ns=${total}`);
}

function tree(depth) {
  return depth === 0 ? { leaf: Math.random() } : { name: `n${depth}`, children: [tree(depth - 1), tree(depth - 1)] };
}

function work(seconds) {
  const end = performance.now() + seconds * 1e3;
  while (performance.now() < end) {
    const original = tree(6);
    util.isDeepStrictEqual(original, JSON.parse(JSON.stringify(original)));
    util.inspect(original, { depth: null }).split(/\s+/).sort();
  }
}

function descend(depth, body) {
  return depth === 0 ? body(Number(process.argv[3])) : descend(depth - 1, body);
}

descend(DEPTH, process.argv[2] === "pause" ? pause : work);
