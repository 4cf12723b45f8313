import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { pathToFileURL } from "node:url";
import { exported, flame, region, rowsOf, withPage } from "./support/browser.js";
import { recorder } from "./support/otlp.js";
import { pilotlight, scratchFile, startServer } from "./support/pilotlight.js";

function waits() {
  const { timed, toJson } = recorder();
  timed({ "service.name": "ledger" }, "offcpu", 0, 2000, [
    ["main;transfer;pthread_mutex_lock", 0.6, { wait: "lock" }],
    ["main;report;pthread_mutex_lock", 0.2, { wait: "lock" }],
    ["main;wait_for_work", 1, { wait: "idle" }],
  ]);
  return toJson();
}

export function exportTests() {
  const history = scratchFile("waits.json");
  let server;
  before(async () => (server = await startServer("view", scratchFile("waits.json", waits()))));
  after(() => server.stop());

  it("ranks a report's waits by caller, and says what it leaves out", async () => {
    const report = scratchFile("waits.html");
    await pilotlight("export", history, "--ignore", "report", "-o", report);
    await withPage(pathToFileURL(report).href, async (page) => {
      const [first] = await rowsOf(region(page, "Functions"));
      assert.deepEqual(first, ["transfer", "100%", "100%"]);
      assert.match(
        await page.locator(".top p").innerText(),
        /\{wait!="idle"\}, no stacks with report/,
      );
    });
  });

  it("keeps idle waits in a report when the page shows them", () =>
    withPage(`${server.url}/#/flame?idle=1`, async (page) => {
      await flame(page).find("wait_for_work");
      assert.match((await exported(page, "HTML report")).text, /"wait_for_work"/);
    }));

  it("passes on an export's warnings", () =>
    withPage(`${server.url}/#/flame?focus=absent`, async (page) => {
      await exported(page, "Folded text");
      await page.locator(".toast").getByText("No function matches the focus").waitFor();
    }));
}
