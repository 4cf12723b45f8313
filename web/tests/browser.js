// The browser tests, in one process so that they share a browser.

import { after, describe } from "node:test";
import { captureTests } from "./capture.js";
import { fileTests } from "./files.js";
import { flameGraphTests } from "./flame_graph.js";
import { historyTests } from "./history.js";
import { serverTests } from "./server.js";
import { closeBrowser } from "./support/chromium.js";

describe("the page", () => {
  after(closeBrowser);
  describe("flame graph and table", flameGraphTests);
  describe("files and reports", fileTests);
  describe("a new server", serverTests);
  describe("a fleet's history", historyTests);
  describe("a real capture", captureTests);
});
