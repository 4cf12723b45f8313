import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, before, it } from "node:test";
import { drag, eventually, flame, region, rowsOf, settled, withPage } from "./support/browser.js";
import { pilotlight, ROOT, run, scratchFile, startServer } from "./support/pilotlight.js";

const SOURCES = join(ROOT, "web", "tests", "support");

// The kernel's own answers. Pilotlight is not asked, or a fault in it would skip these tests.
const machine = JSON.parse(
  execFileSync("/usr/bin/python3", [join(ROOT, "tests", "support", "machine.py")]),
);
const NEEDS = { cpu: "perf_events", offcpu: "waits", lock_blame: "waits", heap: "bpf" };

async function recordShop() {
  const [program, recording] = [scratchFile("shop"), scratchFile("shop.pilot")];
  await run("gcc", ["-O2", "-g", "-pthread", join(SOURCES, "shop.c"), "-o", program]);
  await pilotlight("record", "-t", "all", "-F", "999", "-o", recording, "--", program);
  return recording;
}

export function captureTests() {
  // It mostly sleeps, so it runs while the other tests do.
  const recorded = machine.perf_events ? recordShop() : undefined;
  recorded?.catch(() => {});
  let server;
  before(async () => {
    if (recorded) server = await startServer("view", await recorded, "--source-root", SOURCES);
  });
  after(() => server?.stop());

  const shows = (what, type, view, test) => {
    const skip = !machine[NEEDS[type]] && `this machine lacks ${NEEDS[type]}`;
    it(`shows ${what}`, { skip }, async () => {
      // Without the type, the page would show another in its place.
      const { types } = await (await fetch(`${server.url}/api/v1/catalog`)).json();
      assert(
        types.some(({ name }) => name === type),
        `${type} was not captured`,
      );
      await withPage(`${server.url}/#/${view}`, test);
    });
  };

  shows("the hottest line, with error bars and the sample count", "cpu", "home", async (page) => {
    await region(page, "Services").getByRole("link", { name: "shop" }).click();
    await flame(page).find("checksum");
    await page.getByText(/\d samples.* whole stacks/).waitFor();
    const first = region(page, "Functions").locator("tbody tr").first();
    await first.locator(".whisker").first().waitFor();
    await first.click();
    assert.match(
      await page.locator(".hottest").innerText(),
      /sum \* sum \+ i;\s+\/\/ <b>hottest<\/b>/,
    );
  });

  shows("a patch of the heat map", "cpu", "heatmap", async (page) => {
    const samples = async () =>
      Number(/([\d,]+) sample/.exec(await page.locator(".trust").innerText())[1].replace(",", ""));
    const all = await samples();
    await drag(page.getByRole("application", { name: "Heat map" }), [0.35, 0.9], [0.65, 0.1]);
    await eventually(async () => assert((await samples()) < all));
    await flame(page).find("checksum");
  });

  shows("threads, running and blocked", "offcpu", "threads?type=offcpu", async (page) => {
    await page.getByRole("button", { name: "<i>audit</i>" }).click();
    await settled(page);
    assert.deepEqual(
      (await flame(page).names()).filter((name) => ["audit", "transfer"].includes(name)),
      ["audit"],
    );
  });

  shows("who waits for a lock, and who holds it", "lock_blame", "locks", async (page) => {
    assert.equal((await rowsOf(region(page, "Contended locks")))[0][0], "accounts_mutex");
    await flame(region(page, "Who waits")).find("transfer");
    await flame(region(page, "Who holds it")).find("audit");
  });

  shows("what grows on the heap", "heap", "memory", async (page) => {
    assert.match((await rowsOf(region(page, "Growth by stack")))[0][0], /^keep_receipt/);
  });

  shows("a recording that is opened on the page", "cpu", "compare", async (page) => {
    await page.locator("input[type=file]").setInputFiles(await recorded);
    await page.getByText("No function changed beyond noise").waitFor();
  });
}
