'use strict';

// Calls `work` until this process has used `seconds` of CPU time, however loaded the machine is.
function repeat(work, seconds) {
  const used = () => process.cpuUsage().user / 1e6;
  for (const end = used() + seconds; used() < end; ) work();
}

// Warms `work` up, repeats it, and prints when and where its steady phase ran.
exports.steady = function steady(work, seconds = 0.7) {
  repeat(work, Number(process.env.WARM_UP_SECONDS ?? 0.3));
  const from = Date.now() / 1000;
  repeat(work, seconds);
  console.log(JSON.stringify({ pid: process.pid, from, to: Date.now() / 1000 }));
};
exports.repeat = repeat;
