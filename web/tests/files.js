import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { viewerTests } from "./flame_graph.js";
import { eventually, flame, region, rowsOf, withPage } from "./support/chromium.js";
import { pilotlight, scratchFile, startServer } from "./support/pilotlight.js";
import { FOLDED } from "./support/profiles.js";

/** Drops files, given as names and texts, oldest first. */
function drop(page, files) {
  return page.evaluate((entries) => {
    const dataTransfer = new DataTransfer();
    entries.forEach(([name, text], lastModified) =>
      dataTransfer.items.add(new File([text], name, { lastModified })),
    );
    document.body.dispatchEvent(
      new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }),
    );
  }, Object.entries(files));
}

export function fileTests() {
  const report = scratchFile("report.html");
  let server;
  before(async () => {
    const profile = scratchFile("<b>title.folded", FOLDED);
    await pilotlight("export", profile, "-o", report);
    server = await startServer("view", profile);
  });
  after(() => server.stop());

  describe("the HTML report, offline", () => viewerTests(() => pathToFileURL(report).href));

  it("exports what is on screen, in every format", () =>
    withPage(`${server.url}/#/flame?focus=parse`, async (page) => {
      const items = page.locator(".top .popup .item");
      const saved = new Map();
      for (let at = 0, count = 1; at < count; at++) {
        await page.getByRole("button", { name: "Export" }).click();
        await items.first().waitFor();
        count = await items.count();
        const [download] = await Promise.all([
          page.waitForEvent("download"),
          items.nth(at).click(),
        ]);
        saved.set(download.suggestedFilename(), readFileSync(await download.path(), "utf8"));
      }
      assert.equal(saved.get("samples.folded"), "main;parse 200\nmain;parse;lex 400\n");
      assert.match(saved.get("samples.html"), /^<!doctype html>/);
    }));

  it("exports an SVG with a legend of the kinds of code in it", async () => {
    const svg = await (await fetch(`${server.url}/api/v1/export?format=svg`)).text();
    const legend = [...svg.matchAll(/<\/tspan> ([\w ]+)/g)].map(([, label]) => label);
    assert.deepEqual(legend, ["Application", "Inlined", "Kernel", "Cut stack"]);
    assert.match(svg, /<g class="dark wide"><title>send/);
  });

  it("gives a file without times a total, and no rate or cost", () =>
    withPage(`${server.url}/#/home`, async (page) => {
      assert.deepEqual((await rowsOf(region(page, "Services")))[0].slice(1), ["1k", "–"]);
    }));

  it("opens a dropped file, refuses a bad one, and compares two", () =>
    withPage(
      server.url,
      async (page) => {
        await drop(page, { "other.folded": "start;other 5\n" });
        await flame(page).find("other");
        await drop(page, { "notes.txt": "Dear diary,\n" });
        await page
          .getByRole("alert")
          .getByText(/Cannot open notes.txt/)
          .waitFor();
        await page.getByRole("button", { name: "Clear: File" }).click();
        await flame(page).find("parse");

        const steady = [..."abcdefghij"].map((name) => `main;${name} 1000\n`).join("");
        await drop(page, {
          "old.folded": `${steady}main;slow 2000\n`,
          "new.folded": `${steady}main;slow 6000\n`,
        });
        await eventually(async () =>
          assert.deepEqual((await rowsOf(region(page, "Changes")))[0], ["slow", "2k", "6k", "3×"]),
        );
        const [red, , blue] = await flame(page).colorOf("slow");
        assert(red > blue + 80, "what grew is red");
        const quiet = await flame(page).colorOf("a");
        assert(Math.max(...quiet) - Math.min(...quiet) < 16, "what is within noise is grey");
        await page.getByRole("button", { name: "Swap" }).click();
        await page.getByText("0 functions up, 1 down").waitFor();
      },
      { refusals: [422] },
    ));
}
