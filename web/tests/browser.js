// The browser tests, in one process so that they share a browser: node tests/browser.js [SUITE...]

import { after, describe } from "node:test";
import { captureTests } from "./capture.js";
import { compareTests } from "./compare.js";
import { exportTests } from "./exports.js";
import { fileTests } from "./files.js";
import { flameGraphTests } from "./flame_graph.js";
import { historyTests } from "./history.js";
import { kubernetesTests } from "./kubernetes.js";
import { ownCodeTests } from "./own_code.js";
import { serverTests } from "./server.js";
import { serviceTests } from "./services.js";
import { closeBrowser } from "./support/browser.js";
import { whySlowTests } from "./why_slow.js";

const suites = {
  flame_graph: flameGraphTests,
  files: fileTests,
  compare: compareTests,
  exports: exportTests,
  server: serverTests,
  services: serviceTests,
  history: historyTests,
  kubernetes: kubernetesTests,
  own_code: ownCodeTests,
  why_slow: whySlowTests,
  capture: captureTests,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(suites);

describe("the page", () => {
  after(closeBrowser);
  for (const name of chosen) describe(name, suites[name]);
});
