// The browser tests, in one process so that they share a browser.

import { after, describe } from "node:test";
import { flameGraphTests } from "./flame_graph.js";
import { closeBrowser } from "./support/chromium.js";

describe("the page", () => {
  after(closeBrowser);
  describe("flame graph and table", flameGraphTests);
});
