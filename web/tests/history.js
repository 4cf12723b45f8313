import assert from "node:assert/strict";
import { dirname } from "node:path";
import { after, before, it } from "node:test";
import {
  clickAgain,
  drag,
  eventually,
  flame,
  goBack,
  IS_FIREFOX,
  region,
  rowsOf,
  settled,
  stateOf,
  withPage,
} from "./support/browser.js";
import { fleet, HOT_LINE, SECONDS, SOURCE, SPIKE } from "./support/fleet.js";
import { scratchFile, startServer } from "./support/pilotlight.js";
import { HOSTILE } from "./support/profiles.js";

const VIEWS = [
  "Home",
  "Why slow?",
  "Flame graph",
  "Heat map",
  "Threads",
  "Compare",
  "Locks",
  "Memory",
];

const firstRowIs = (within, pattern) =>
  eventually(async () => assert.match((await rowsOf(within))[0].join(" "), pattern));
const finding = (page, kind) => region(page, "Findings").getByRole("link", { name: kind });
const view = (page, name) => page.getByRole("navigation").getByRole("link", { name });
const service = (page, name) => region(page, "Services").getByRole("link", { name });

export function historyTests() {
  let server;
  before(async () => {
    const history = scratchFile("fleet.json", fleet());
    server = await startServer(
      "view",
      history,
      "--source-root",
      dirname(scratchFile("shop.c", SOURCE)),
    );
  });
  after(() => server.stop());
  const fromHome = (what, test) => it(what, () => withPage(`${server.url}/#/home`, test));

  fromHome("ranks the services, and prices them", async (page) => {
    await page.getByLabel("$ / core-hour").fill("1");
    await firstRowIs(region(page, "Services"), /^checkout 1\.0\d cores – \$7\d\d$/);
    await page.getByRole("button", { name: "Memory" }).click();
    await eventually(async () =>
      assert.equal((await rowsOf(region(page, "Services")))[0][0], HOSTILE[0]),
    );
  });

  fromHome("leads to the hottest line in two clicks", async (page) => {
    await service(page, "checkout").click();
    await page.locator(".mark", { hasText: "1.5.0" }).waitFor();
    await region(page, "Functions").locator("tbody tr").first().click();
    const cells = await page
      .locator(".hottest td")
      .first()
      .waitFor()
      .then(() => page.locator(".hottest td").allTextContents());
    assert.deepEqual(cells.slice(2), [String(HOT_LINE), SOURCE.split("\n")[HOT_LINE - 1]]);
    await region(page, "History").locator("canvas").waitFor();
    await page.getByRole("combobox", { name: "Top by" }).selectOption("Line");
    await firstRowIs(region(page, "Functions"), new RegExp(`^shop.c:${HOT_LINE}\\S* ${cells[0]} `));
  });

  fromHome(
    "leads to what a deploy slowed in one click, or in three without the finding",
    async (page) => {
      await finding(page, "Regression").click();
      await firstRowIs(region(page, "Changes"), /^encode_json .* [23](\.\d+)?×$/);
      await goBack(page);
      await service(page, "checkout").click();
      await view(page, "Compare").click();
      await page.getByRole("button", { name: "The last deploy" }).click();
      await page.getByText("1 function up, 0 down").waitFor();
    },
  );

  fromHome(
    "leads to the cause of a 300 ms spike in one click, and by the heat map",
    async (page) => {
      await finding(page, "Spike").click();
      await firstRowIs(region(page, "Functions"), /^rebuild_index/);
      await page.getByRole("button", { name: "Clear: Selected" }).click();
      await firstRowIs(region(page, "Functions"), /^rank/);
      const column = (Math.floor(SPIKE.from / 1000) + 0.5) / SECONDS;
      await drag(
        page.getByRole("application", { name: "Heat map" }),
        [column, 0.79],
        [column, 0.51],
      );
      await firstRowIs(region(page, "Functions"), /^rebuild_index/);
      assert.match(stateOf(page).get("selection"), /12:01:23.200Z_.*12:01:23.500Z/);
    },
  );

  fromHome("leads to who holds the contended lock in one click", async (page) => {
    await finding(page, "Contended lock").first().click();
    await flame(region(page, "Who waits")).find("transfer");
    await region(page, "Who holds it").locator(".chief").getByText("audit").waitFor();
    await page.getByRole("button", { name: HOSTILE[0] }).click();
    await flame(region(page, "Who holds it")).find("rotate");
    await settled(page);
    await flame(region(page, "Who holds it")).click("rotate", { button: "right" });
    await firstRowIs(region(page, "Callers"), /^main/);
    await page.getByRole("button", { name: "Focus", exact: true }).click();
    await page.getByRole("button", { name: "Clear: Holder in focus" }).waitFor();
    await settled(page);
    await flame(region(page, "Who waits")).find("report");
    await flame(region(page, "Who holds it")).find("rotate");
  });

  it("keeps a function's history within every focus", () =>
    withPage(`${server.url}/#/flame?focus=^main$&focus=^rank$&function=main`, async (page) => {
      await region(page, "History").getByRole("application").hover();
      const [, cores] = /([\d.]+) cores/.exec(await page.getByRole("tooltip").innerText());
      assert(cores > 0.02 && cores < 0.2, `rank takes 0.08 cores, not ${cores}`);
    }));

  fromHome("leads to what leaks in one click", async (page) => {
    await finding(page, "Leak").click();
    await firstRowIs(region(page, "Growth by stack"), /^keep_receiptLeaks .*iB\/s/);
    const [, lesser, ...others] = await rowsOf(region(page, "Growth by stack"));
    assert.match(lesser[0], /^keep_receipt(?!Leaks).*retry/, "the rate is given once");
    assert.deepEqual(others, []);
  });

  it("selects a service by completion and a time by dragging, and compares two times", () =>
    withPage(`${server.url}/#/flame`, async (page) => {
      await page.getByRole("combobox", { name: "Selector" }).click();
      for (const typed of ["serv", "che"]) {
        await page.keyboard.type(typed);
        await page.keyboard.press("ArrowDown");
        await page.keyboard.press("Enter");
      }
      await eventually(async () =>
        assert.equal(
          await page.getByRole("combobox", { name: "Service" }).inputValue(),
          "checkout",
        ),
      );
      await page.getByRole("combobox", { name: "Group by" }).selectOption("thread");
      await region(page, "Timeline").getByRole("link", { name: "writer" }).waitFor();
      await drag(page.getByRole("application", { name: "Timeline" }), [0.504, 0.5], [0.996, 0.5]);
      await eventually(() =>
        assert.match(stateOf(page).get("selection"), /12:01:00.000Z_.*12:02:00.000Z/),
      );
      await view(page, "Compare").click();
      await page.getByRole("button", { name: "Two times" }).click();
      await firstRowIs(region(page, "Changes"), /^encode_json/);
    }));

  it("hides idle waits until asked, and shows threads as estimates", () =>
    withPage(`${server.url}/#/threads?type=offcpu`, async (page) => {
      await page.getByText("Estimated from samples").waitFor();
      assert(!(await flame(page).names()).includes("wait_for_work"));
      await page.getByRole("button", { name: "Idle waits" }).click();
      await flame(page).find("wait_for_work");
      await page.getByRole("button", { name: HOSTILE[1] }).click();
      await firstRowIs(region(page, "Functions"), /^wait_for_work 100%/);
    }));

  it("shows what a thread that never ran waited for", () =>
    withPage(`${server.url}/#/threads`, async (page) => {
      await page.locator(".lane", { hasText: "transfer" }).locator(".strip").click();
      await firstRowIs(region(page, "Functions"), /^transfer 100%/);
      await page.getByRole("button", { name: HOSTILE[1] }).click();
      await firstRowIs(region(page, "Functions"), /^wait_for_work 100%/);
    }));

  it("opens one function for a double click, although the page moves under it", () =>
    withPage(`${server.url}/#/flame`, async (page) => {
      const name = region(page, "Functions").locator("tbody button").first();
      const [chosen, { x, y }] = [await name.innerText(), await name.boundingBox()];
      await page.mouse.click(x + 5, y + 5);
      await page.locator(".sheet").waitFor();
      await settled(page);
      await clickAgain(page, x + 5, y + 5);
      await settled(page);
      assert.equal(await page.locator(".sheet h2").innerText(), chosen);
    }));

  it("leaves room for names on the smallest phone, and has them whole in a tooltip", () =>
    withPage(
      `${server.url}/#/home`,
      async (page) => {
        const link = service(page, HOSTILE[0]);
        assert.equal(await link.getAttribute("title"), HOSTILE[0]);
        await service(page, "checkout").click();
        const { width } = await region(page, "Functions").locator("td.name").first().boundingBox();
        assert(width > 170, `names have ${width} pixels`);
      },
      { viewport: { width: 320, height: 640 } },
    ));

  it("fits every view on a phone", () =>
    withPage(
      server.url,
      async (page) => {
        for (const name of VIEWS) {
          // Playwright sends Firefox no taps.
          await (IS_FIREFOX ? view(page, name).click() : view(page, name).tap());
          await page
            .getByRole("link", { name, exact: true })
            .and(page.locator("[aria-current]"))
            .waitFor();
          await settled(page);
          const overflow = await page.evaluate(() =>
            ["html", "main"].map((part) => document.querySelector(part).scrollWidth - innerWidth),
          );
          assert(Math.max(...overflow) <= 0, `${name} is wider than the screen`);
        }
      },
      { viewport: { width: 375, height: 740 }, hasTouch: true },
    ));
}
