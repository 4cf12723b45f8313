// A loop that is busy with brief callbacks after a slow start. With "block", one callback then
// computes for a second. usage: blocks.js SECONDS [block]
function spin(millis) {
  let sum = 0;
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < 1000 * millis) {
    for (let step = 0; step < 20000; step++) sum += Math.sqrt(step);
  }
  return sum;
}

function loadTemplates() {
  spin(300);
}

// A hundred at a time with no pause, so that samples alone would see one long callback.
function serve(left) {
  spin(3);
  if (left > 0) setImmediate(serve, left - 1);
  else setTimeout(serve, 700, 100);
}

function renderHeader() {
  for (const end = Date.now() + 700; Date.now() < end; ) JSON.stringify(process.versions);
}

function renderBody() {
  for (const end = Date.now() + 700; Date.now() < end; ) JSON.stringify(process.config);
}

function renderReport() {
  renderHeader();
  renderBody();
  setTimeout(() => process.exit(0), 500);
}

setTimeout(loadTemplates, 100);
setTimeout(serve, 700, 100);
setTimeout(process.argv[3] ? renderReport : () => process.exit(0), 1000 * process.argv[2]);
