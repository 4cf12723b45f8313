import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import {
  eventually,
  flame,
  goBack,
  region,
  rowsOf,
  settled,
  stateOf,
  withPage,
} from "./support/browser.js";
import { FOLDED, HOSTILE } from "./support/profiles.js";
import { scratchFile, startServer } from "./support/pilotlight.js";

const functions = (page) => rowsOf(region(page, "Functions"));
const tableBecomes = (page, check) => eventually(async () => check(await functions(page)));

/** What the served page and the HTML report must both do. `address` gives the URL of FOLDED. */
export function viewerTests(address) {
  it("zooms by click, and Back and a reload follow", () =>
    withPage(address(), async (page) => {
      const graph = flame(page);
      await graph.hover("parse");
      assert.match(await page.getByRole("tooltip").innerText(), /parse\s+Total\s+600 · 60.0%/);
      await graph.click("parse");
      await eventually(async () => assert(!(await graph.names()).includes("render")));
      await page.reload();
      await graph.find("lex");
      assert(!(await graph.names()).includes("render"));
      await goBack(page);
      await graph.find("render");
    }));

  it("searches by regex, and counts a stack once", () =>
    withPage(address(), async (page) => {
      const plain = await flame(page).colorOf("render");
      await page.keyboard.press("/");
      await page.keyboard.type("^(PARSE|lex)$");
      await page.getByText("60.0% matched").waitFor();
      assert.notDeepEqual(await flame(page).colorOf("render"), plain);
      await tableBecomes(page, (rows) =>
        assert.deepEqual(rows, [
          ["lex", "40.0%", "40.0%"],
          ["parse", "20.0%", "60.0%"],
        ]),
      );
    }));

  it("finds a name that is typed as shown", () =>
    withPage(address(), async (page) => {
      for (const [name, share] of [
        ["[cut: no unwind info]", "6.0%"],
        ["send_[k]", "10.0%"],
        [HOSTILE[0], "1.0%"],
      ]) {
        await page.getByLabel("Search functions").fill(name);
        await page.getByText(`${share} matched`, { exact: true }).waitFor();
      }
    }));

  it("inverts, folds recursion, focuses and hides", () =>
    withPage(address(), async (page) => {
      const graph = flame(page);
      const count = async (name) => (await graph.names()).filter((each) => each === name).length;
      assert.equal(await count("walk"), 3);
      await page.getByRole("button", { name: "Fold recursion" }).click();
      await eventually(async () => assert.equal(await count("walk"), 1));
      await page.keyboard.press("i");
      await eventually(async () => assert.equal(await graph.rowOf("lex"), 1));

      await graph.click("lex");
      await page.getByRole("button", { name: "Hide" }).click();
      await tableBecomes(page, ([first]) => assert.deepEqual(first, ["parse", "33.3%", "33.3%"]));
      await graph.click("walk");
      await page.getByRole("button", { name: "Focus" }).click();
      await tableBecomes(page, ([first]) => assert.deepEqual(first, ["walk", "100%", "100%"]));
    }));

  it("takes back one hidden function", () =>
    withPage(`${address()}#/flame?ignore=^lex$|^walk$`, async (page) => {
      await page.locator(".chip", { hasText: "walk" }).getByRole("button").click();
      await flame(page).find("walk");
      assert(!(await flame(page).names()).includes("lex"));
    }));

  it("narrows a focus by a second one, and takes back either", () =>
    withPage(`${address()}#/flame?focus=^(lex|walk)$&function=parse`, async (page) => {
      const shows = (names) =>
        eventually(async () => {
          const rows = await rowsOf(region(page, "Functions"));
          assert.deepEqual(
            rows.filter(([, self]) => parseFloat(self) > 0).map(([name]) => name),
            names,
          );
        });
      await shows(["lex", "walk"]);
      await page.getByRole("button", { name: "Focus", exact: true }).click();
      await shows(["lex"]);
      assert.deepEqual(await page.locator(".chip code").allTextContents(), [
        "^(lex|walk)$",
        "parse",
      ]);
      await page.reload();
      await shows(["lex"]);
      await page.locator(".chip", { hasText: "walk" }).getByRole("button").click();
      await shows(["lex", "parse"]);
    }));

  it("sorts the table, and shows a function's callers and callees", () =>
    withPage(address(), async (page) => {
      await page.getByRole("button", { name: "Total" }).click();
      await tableBecomes(page, ([first]) => assert.equal(first[0], "main"));
      await page.getByRole("button", { name: "parse", exact: true }).click();
      await settled(page);
      assert.deepEqual(await rowsOf(region(page, "Callers")), [["main", "100%"]]);
      assert.deepEqual(await rowsOf(region(page, "Callees")), [
        ["lex", "66.7%"],
        ["its own code", "33.3%"],
      ]);
    }));

  it("looks past a recursion for callers and callees", () =>
    withPage(`${address()}#/flame?function=walk`, async (page) => {
      assert.deepEqual(await rowsOf(region(page, "Callers")), [["main", "100%"]]);
      assert.deepEqual(await rowsOf(region(page, "Callees")), [["its own code", "100%"]]);
    }));

  it("keeps hostile names as text", () =>
    withPage(address(), async (page) => {
      for (const name of HOSTILE) {
        await region(page, "Functions").getByRole("button", { name, exact: true }).click();
        await eventually(async () =>
          assert.equal(await page.locator(".sheet h2").textContent(), name),
        );
        await eventually(async () =>
          assert.deepEqual(await rowsOf(region(page, "Callers")), [["main", "100%"]]),
        );
      }
      await page.getByRole("button", { name: "Focus" }).click();
      await tableBecomes(page, (rows) =>
        assert.deepEqual(
          rows.map(([name]) => name),
          [HOSTILE.at(-1), "main"],
        ),
      );
      assert.equal(await page.locator("#app :is(img, script, iframe)").count(), 0);
    }));
}

export function flameGraphTests() {
  let server;
  before(async () => (server = await startServer("view", scratchFile("shop.folded", FOLDED))));
  after(() => server.stop());
  viewerTests(() => server.url);

  it("tells kinds of code apart, in both themes", () =>
    withPage(server.url, async (page) => {
      const graph = flame(page);
      const colors = () => Promise.all(["render", "send_[k]", "blend"].map(graph.colorOf));
      const light = await colors();
      assert.equal(new Set(light.map(String)).size, 3);
      assert.deepEqual(await page.locator(".legend li").allInnerTexts(), [
        "Application",
        "Inlined",
        "Kernel",
        "Cut stack",
      ]);
      await page.keyboard.press("t");
      await eventually(async () => assert.notDeepEqual(await colors(), light));
      await page.keyboard.press("t");
    }));

  it("works by keyboard", () =>
    withPage(server.url, async (page) => {
      await page.locator(".flame").focus();
      for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
      await page.getByText("render: 18.0%, 180").waitFor();
      await page.keyboard.press("Enter");
      await eventually(async () => assert(!(await flame(page).names()).includes("parse")));
      await page.keyboard.press("d");
      await page.getByRole("heading", { name: "render" }).waitFor();
      await page.locator(".sheet:focus").waitFor();
      await page.keyboard.press("Escape");
      await page.keyboard.press("Escape");
      await eventually(() => assert.equal(stateOf(page).toString(), ""));
    }));

  it("walks the table by keyboard, into a function's details and back", () =>
    withPage(server.url, async (page) => {
      const hasFocus = (element) =>
        eventually(async () =>
          assert(await element.evaluate((it) => it === document.activeElement)),
        );
      const names = region(page, "Functions").locator("tbody button");
      await names.first().focus();
      for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
      await hasFocus(page.getByRole("complementary", { name: "Function details" }));
      await page.keyboard.press("Escape");
      await hasFocus(names.nth(1));
    }));

  it("scrolls a deep graph to where its stacks part, and to what is searched for", async () => {
    const chain = (name) => Array.from({ length: 80 }, (_, at) => name + at).join(";");
    const text = `${chain("outer")};left;${chain("inner")} 3\n${chain("outer")};right 2\n`;
    const deep = await startServer("view", scratchFile("deep.folded", text));
    await withPage(deep.url, async (page) => {
      await flame(page).find("right");
      await page.getByLabel("Search functions").fill("inner79");
      await flame(page).find("inner79");
    }).finally(deep.stop);
  });

  it("applies a selector on leaving it only if it is whole", () =>
    withPage(server.url, async (page) => {
      const selector = page.getByRole("combobox", { name: "Selector" });
      await selector.fill('{service_name="sh');
      await selector.blur();
      await eventually(async () => assert.equal(await selector.inputValue(), ""));
      assert.equal(stateOf(page).get("where"), null);
      await selector.fill('{service_name="shop"}');
      await selector.blur();
      await eventually(() => assert.equal(stateOf(page).get("where"), '{service_name="shop"}'));
    }));

  it("explains a bad selector and an empty result", () =>
    withPage(
      server.url,
      async (page) => {
        const selector = page.getByRole("combobox", { name: "Selector" });
        await selector.fill("{service_name");
        await selector.press("Enter");
        await eventually(async () =>
          assert.match(await page.getByRole("alert").innerText(), /^Bad selector .* column 14/),
        );
        await selector.fill('{service_name="nope"}');
        await selector.press("Enter");
        await page
          .getByText(/service_name is one of: shop/)
          .first()
          .waitFor();
      },
      { refusals: [400] },
    ));

  it("opens every trimmed frame", async () => {
    const leaves = Array.from(
      { length: 20_000 },
      (_, at) => `main;flat;f${String(at).padStart(5, "0")};leaf${at} 1`,
    );
    const text = ["main;big 30000", "main;small;deep;speck 1", ...leaves, ""].join("\n");
    const wide = await startServer("view", scratchFile("wide.folded", text));
    await withPage(wide.url, async (page) => {
      const canvas = page.locator(".flame canvas");
      const pointAt = async (share, row) => ({
        position: { x: (await canvas.boundingBox()).width * share - 1, y: row * 20 + 10 },
      });
      const tooltipAt = async (share, row) => {
        await settled(page);
        await canvas.hover(await pointAt(share, row));
        return page.getByRole("tooltip").locator("code").innerText();
      };
      await flame(page).click("smaller frames");
      assert.equal(await tooltipAt(0.005, 4), "leaf0");
      await flame(page).click("more");
      assert.equal(await tooltipAt(0.005, 4), "leaf100");
      await page.reload();
      assert.equal(await tooltipAt(0.005, 3), "f00100");

      await page.getByRole("button", { name: "Reset zoom" }).click();
      await settled(page);
      await canvas.click(await pointAt(1, 2));
      await flame(page).find("speck");
    }).finally(wide.stop);
  });
}
