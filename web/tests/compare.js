import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import {
  drop,
  eventually,
  exported,
  flame,
  region,
  rowsOf,
  settled,
  stateOf,
  withPage,
} from "./support/browser.js";
import { recorder } from "./support/otlp.js";
import { scratchFile, startServer } from "./support/pilotlight.js";

const STEADY = [..."abcdefghij"].map((name) => `main;${name}`);
const withSlow = (steady, slow) =>
  `${STEADY.map((stack) => `${stack} ${steady}\n`).join("")}main;slow ${slow}\n`;
const firstChangeIs = (page, pattern) =>
  eventually(async () =>
    assert.match((await rowsOf(region(page, "Changes")))[0].join(" "), pattern),
  );

/** A deploy after the first of three minutes, which makes one peer slower. */
function deployed() {
  const { timed, toJson } = recorder();
  for (const [version, from, to, wait] of [
    ["1", 0, 60_000, 0.1],
    ["2", 60_000, 180_000, 0.6],
  ]) {
    const service = { "service.name": "api", version };
    timed(
      service,
      "cpu",
      from,
      to,
      STEADY.map((stack) => [stack, 0.05]),
    );
    timed(service, "offcpu", from, to, [
      ["main;load;recv", wait, { wait: "network", peer: "db:5432" }],
      ["main;notify;recv", 0.3, { wait: "network", peer: "mail:25" }],
    ]);
  }
  return toJson();
}

export function compareTests() {
  let server;
  before(async () => (server = await startServer("view", scratchFile("deploy.json", deployed()))));
  after(() => server.stop());
  const at = (what, place, test, options) =>
    it(what, () => withPage(`${server.url}/#/${place}`, test, options));

  at(
    "finds a deploy before the range, and leads back to the choices",
    "compare?range=30s",
    async (page) => {
      await page.getByRole("button", { name: /The last deploy.*version 2/ }).click();
      await page.getByText("No function changed beyond noise").waitFor();
      await page.getByRole("button", { name: "Compare something else" }).click();
      await page.getByText("What should be compared?").waitFor();
      assert.equal(stateOf(page).get("where"), '{service_name="api"}');
    },
  );

  at(
    "ranks changed waits by caller or by peer",
    "compare?type=offcpu&scale=second",
    async (page) => {
      await page.getByRole("button", { name: "The last deploy" }).click();
      await firstChangeIs(page, /^load /);
      await page.getByRole("combobox", { name: "Changes by" }).selectOption("Peer");
      await firstChangeIs(page, /^db:5432 /);
    },
  );

  at("names the scale that was applied", "flame", async (page) => {
    await drop(page, { "old.folded": "a 1000\nb 1000\n", "new.folded": "a 1000\nb 3000\n" });
    await page.getByText("too few functions").first().waitFor();
    const menu = page.getByRole("combobox", { name: "Normalize by" });
    await eventually(async () => assert.equal(await menu.inputValue(), "none"));
  });

  at("keeps its settings through a swap, and exports either side", "flame", async (page) => {
    await drop(page, { "old.folded": withSlow(1000, 2000), "new.folded": withSlow(1000, 6000) });
    await page.getByRole("combobox", { name: "Normalize by" }).selectOption("nothing");
    await eventually(() => assert.equal(stateOf(page).get("scale"), "none"));
    await settled(page);
    await page.getByRole("button", { name: "Swap" }).click();
    await firstChangeIs(page, /^slow 6k 2k /);
    assert.deepEqual(
      ["scale", "type"].map((name) => stateOf(page).get(name)),
      ["none", "samples"],
    );
    const base = await exported(page, "Folded text", "Base");
    assert.equal(base.name, "samples-base.folded");
    assert.match(base.text, /main;slow 6000/);
    assert.match((await exported(page, "Folded text", "New")).text, /main;slow 2000/);
  });

  at(
    "takes several runs a side, and adds, removes, swaps and exports them",
    "flame",
    async (page) => {
      await drop(page, {
        "main-1.folded": withSlow(1000, 1900),
        "branch-1.folded": withSlow(1000, 5900),
        "main-2.folded": withSlow(1000, 2100),
        "branch-2.folded": withSlow(1000, 6100),
      });
      await firstChangeIs(page, /^slow 2k 6k 3×$/);
      const third = scratchFile("third.folded", withSlow(1000, 6600));
      await region(page, "New").locator("input[type=file]").setInputFiles(third);
      await firstChangeIs(page, /^slow 2k 6.2k /);
      await page.getByRole("button", { name: "Remove branch-1.folded" }).click();
      await firstChangeIs(page, /^slow 2k 6.35k /);
      await page.getByRole("button", { name: "Swap" }).click();
      await firstChangeIs(page, /^slow 6.35k 2k /);
      await flame(page).hover("slow");
      assert.match(await page.getByRole("tooltip").innerText(), /6.35k/);
      assert.match((await exported(page, "Folded text", "Base, run 2")).text, /main;slow 6600/);
    },
  );

  at("does not guess which side files are on", "flame", async (page) => {
    await drop(page, { "a.folded": "a 1\n", "b.folded": "a 2\n", "c.folded": "a 3\n" });
    await page.getByRole("alert").getByText("do not tell two sides apart").waitFor();
  });

  at("compares the columns of a file, also at the keyboard's cursor", "flame", async (page) => {
    await drop(page, { "both.folded": withSlow("1000 1000", "2000 6000") });
    await firstChangeIs(page, /^slow 2k 6k 3×$/);
    await flame(page).find("slow");
    await page.locator(".flame").focus();
    for (const key of ["ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
    await page.getByText("slow: 2k to 6k, +4k beyond noise").waitFor();
  });

  at(
    "lets go of a base that the server no longer holds",
    "compare?base_file=gone",
    async (page) => {
      await page.getByRole("button", { name: "Compare something else" }).click();
      await page.getByText("What should be compared?").waitFor();
    },
    { refusals: [404] },
  );

  at(
    "replaces a file that the server no longer holds",
    "compare?file=gone&base_file=gone",
    async (page) => {
      await page.getByRole("button", { name: "Close the file" }).waitFor();
      await drop(page, { "other.folded": "start;other 5\n" });
      await flame(page).find("other");
    },
    { refusals: [404] },
  );
}
