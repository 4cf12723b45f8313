import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { pathToFileURL } from "node:url";
import { eventually, flame, region, rowsOf, stateOf, withPage } from "./support/browser.js";
import { pilotlight, scratchFile, startServer } from "./support/pilotlight.js";
import { LOAD, PRICE, shop, WSGI } from "./support/shop.js";

const firstRowIs = (within, start) =>
  eventually(async () => assert.equal((await rowsOf(within))[0][0].slice(0, start.length), start));
const of = (service) => `where=${encodeURIComponent(`{service_name="${service}"}`)}`;

async function hidesAndShowsFrameworks(page) {
  const toggle = page.getByRole("button", { name: "Own code" });
  assert.equal(await toggle.getAttribute("aria-pressed"), "true");
  await eventually(async () =>
    assert.deepEqual((await flame(page).names()).sort(), ["[werkzeug]", "all", PRICE]),
  );
  await firstRowIs(region(page, "Functions"), PRICE);
  await toggle.click();
  await flame(page).find(WSGI);
  await firstRowIs(region(page, "Functions"), "json/encoder.py");
}

export function ownCodeTests() {
  const [history, report] = [scratchFile("shop.json"), scratchFile("shop.html")];
  let server;
  before(async () => {
    scratchFile("shop.json", shop());
    await pilotlight("export", history, "--where", '{service_name="shop"}', "-o", report);
    server = await startServer("view", history);
  });
  after(() => server.stop());
  const at = (what, place, test) => it(what, () => withPage(`${server.url}/#/${place}`, test));

  at("opens Python with only its own code", `flame?${of("shop")}`, hidesAndShowsFrameworks);

  it("does so in a report too", () =>
    withPage(pathToFileURL(report).href, hidesAndShowsFrameworks));

  at("opens Go whole, and hides the runtime when asked", `flame?${of("orders")}`, async (page) => {
    await flame(page).find("runtime.gcDrain");
    await page.getByRole("button", { name: /Self(?! \+)/ }).waitFor();
    await page.keyboard.press("o");
    await page.getByRole("button", { name: "Self + libs" }).waitFor();
    await flame(page).click("[garbage collection]", { button: "right" });
    const details = page.getByRole("complementary", { name: "Function details" });
    await details.getByText(/Total (39|40|41)\.\d%/).waitFor();
    assert.equal(await details.getByRole("button", { name: "Focus" }).count(), 0);
  });

  at("leads from a peer to who waits for it", `flame?type=offcpu&${of("shop")}`, async (page) => {
    const table = region(page, "Functions");
    await firstRowIs(table, LOAD);
    await page.getByRole("combobox", { name: "Top by" }).selectOption("Waiter");
    await firstRowIs(table, "thread");
    await page.getByRole("combobox", { name: "Top by" }).selectOption("Peer");
    await table.getByRole("link", { name: "10.0.0.8:25" }).click();
    await firstRowIs(table, "shop.py:-1 - notify");
  });

  at("draws a service by its processes' roles", `flame?${of("postgres")}`, (page) =>
    region(page, "Timeline").getByRole("link", { name: "checkpointer" }).waitFor(),
  );

  at("gives the share of garbage collection, and its finding", "home", async (page) => {
    await eventually(async () => {
      const shares = new Map(
        (await rowsOf(region(page, "Services"))).map((row) => [row[0], row[2]]),
      );
      assert.match(shares.get("orders"), /^(39|40|41)\.\d%$/);
      assert.equal(shares.get("postgres"), "–");
    });
    const finding = region(page, "Findings").getByRole("link", { name: "Garbage collection" });
    assert.match(
      await finding.innerText(),
      /main\.export.*Since Mar 1 12:00:00 · 3m and still going/s,
    );
    await finding.click();
    await eventually(async () =>
      assert.equal((await rowsOf(region(page, "Functions")))[1][0], "[garbage collection]"),
    );
  });

  at("says what could not be searched", "home", async (page) => {
    assert.match(
      await region(page, "Not searched").innerText(),
      /slow waits in mailer, orders, postgres/,
    );
  });

  at("shows a leak after its process's restart, and the restart", "home", async (page) => {
    await region(page, "Findings")
      .getByText(/^pilotlight record -t heap -p/)
      .waitFor();
    await region(page, "Findings").getByRole("link", { name: "Leak" }).click();
    await firstRowIs(region(page, "Growth by service"), "mailerLeaks 1 MiB/s");
    await page.locator(".mark", { hasText: "restart" }).waitFor();
    await page.getByRole("navigation").getByRole("link", { name: "Compare" }).click();
    await page.getByRole("button", { name: /The last deploy.*the restart at 12:02/ }).click();
    await page.getByText("No function changed beyond noise").waitFor();
    assert.match(stateOf(page).get("selection"), /^2025-03-01T12:02:0/);
  });
}
