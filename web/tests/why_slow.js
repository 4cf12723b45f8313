import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { eventually, region, rowsOf, withPage } from "./support/browser.js";
import { scratchFile, startServer } from "./support/pilotlight.js";
import { shop } from "./support/shop.js";

export function whySlowTests() {
  let server;
  before(async () => (server = await startServer("view", scratchFile("slow.json", shop()))));
  after(() => server.stop());
  const of = (service, what, test) =>
    it(what, () =>
      withPage(`${server.url}/#/service`, async (page) => {
        await page.getByRole("link", { name: service, exact: true }).click();
        await region(page, "Working time").locator("tbody").waitFor();
        await test(page);
      }),
    );
  const firstFunctionIs = (page, pattern) =>
    eventually(async () => assert.match((await rowsOf(region(page, "Functions")))[0][0], pattern));

  /** Each within two points of its true percentage. */
  async function partsAre(page, expected) {
    const rows = await rowsOf(region(page, "Working time"));
    assert.deepEqual(
      rows.map(([name]) => name),
      Object.keys(expected),
    );
    for (const [name, , share] of rows)
      assert(Math.abs(parseFloat(share) - expected[name]) < 2, `${name}: ${share}`);
  }

  of("shop", "divides working time by peer, each a click from who waits", async (page) => {
    await partsAre(page, {
      Running: 54.5,
      "Waiting for 10.0.0.7:5432": 36.4,
      "Waiting for 10.0.0.8:25": 9.1,
    });
    await page.getByRole("link", { name: "Waiting for 10.0.0.8:25" }).click();
    await firstFunctionIs(page, /notify/);
    await page.getByRole("link", { name: "Why slow?" }).click();
    await page.getByRole("link", { name: "Waiting for 10.0.0.7:5432" }).waitFor();
  });

  of("orders", "sets collection apart, and says that it knows of no waits", async (page) => {
    await partsAre(page, { Running: 60, "Garbage collection": 40 });
    await page.getByText("No waits were sampled").waitFor();
    await region(page, "Working time").getByRole("link", { name: "Garbage collection" }).click();
    await firstFunctionIs(page, /^\[garbage collection\]/);
  });

  of("mailer", "has the service's findings, memory and deploys", async (page) => {
    await region(page, "Findings").getByRole("link", { name: "Leak" }).waitFor();
    await page.getByRole("link", { name: /^Resident memory: 50 MiB, at most 16\d MiB/ }).waitFor();
    await region(page, "Latest deploys").getByRole("link", { name: "restart" }).click();
    await page.getByText("No function changed beyond noise").waitFor();
  });
}
