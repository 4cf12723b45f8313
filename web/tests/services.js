import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { eventually, flame, region, rowsOf, withPage } from "./support/browser.js";
import { recorder } from "./support/otlp.js";
import { scratchFile, startServer } from "./support/pilotlight.js";

/** One service of ours, and one as another tool's profile has it. */
function mixed() {
  const { profile, timed, toJson } = recorder();
  const api = { "service.name": "api" };
  timed(api, "cpu", 0, 10_000, [["main;serve", 1]]);
  for (const at of [0, 5000])
    profile(api, ["heap", "bytes"], at, at + 5000, [["main;cache", {}, [[at, 1024]]]]);
  profile({ "service.name": "imported" }, ["samples", "count"], 0, 10_000, [
    ["main;imported_work", {}, [[0, 50]]],
  ]);
  return toJson();
}

export function serviceTests() {
  let server;
  before(async () => (server = await startServer("view", scratchFile("mixed.json", mixed()))));
  after(() => server.stop());
  const at = (what, place, test) => it(what, () => withPage(`${server.url}/#/${place}`, test));

  at("lists a service whose type is not cpu, and opens it", "home", async (page) => {
    await eventually(async () =>
      assert.deepEqual((await rowsOf(region(page, "Services")))[1], [
        "imported",
        "samples",
        "–",
        "–",
      ]),
    );
    await region(page, "Services").getByRole("link", { name: "imported" }).click();
    await flame(page).find("imported_work");
  });

  at("offers the types that the chosen service has", "flame?type=cpu", async (page) => {
    await page.getByRole("combobox", { name: "Service" }).selectOption("imported");
    await page.getByText("imported has no cpu samples").waitFor();
    await page.getByRole("link", { name: "samples", exact: true }).click();
    await flame(page).find("imported_work");
  });

  at("does not say that nothing grew where nothing was sampled", "memory", async (page) => {
    await page.getByText("Nothing grew").waitFor();
    await page.getByRole("combobox", { name: "Service" }).selectOption("imported");
    await page.getByText("Nothing was sampled").waitFor();
  });

  at(
    "reads a price as people write it, and gives no cost for what is none",
    "home",
    async (page) => {
      const price = page.getByLabel("$ / core-hour");
      for (const [typed, cost] of [
        ["0,10", "$73.00"],
        ["cheap", "–"],
        ["$0.10", "$73.00"],
      ]) {
        await price.fill(typed);
        await eventually(async () =>
          assert.equal((await rowsOf(region(page, "Services")))[0].at(-1), cost),
        );
        assert.equal(await price.getAttribute("aria-invalid"), String(cost === "–"));
      }
    },
  );
}
