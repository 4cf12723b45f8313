import assert from "node:assert/strict";
import { dirname } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { viewerTests } from "./flame_graph.js";
import {
  drop,
  eventually,
  flame,
  IS_FIREFOX,
  region,
  rowsOf,
  savedBy,
  withPage,
} from "./support/browser.js";
import { pilotlight, scratchFile, startServer } from "./support/pilotlight.js";
import { FOLDED } from "./support/profiles.js";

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
        const { name, text } = await savedBy(items.nth(at));
        saved.set(name, text);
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

  it("gives a remedy that the page can follow as a link", () =>
    withPage(server.url, async (page) => {
      await drop(page, { "copies.folded": "main;load;memcpy 9000\nmain;other 1000\n" });
      await flame(page).find("memcpy");
      await page.locator(".trust summary").click();
      await page.getByRole("link", { name: "the table by own function" }).click();
      await eventually(async () =>
        assert.equal((await rowsOf(region(page, "Functions")))[0][0], "load"),
      );
    }));

  it("says why it cannot open a log or a file that is too large", () =>
    withPage(
      server.url,
      async (page) => {
        const refused = (why) => page.getByRole("alert").getByText(why).waitFor();
        const request = '10.0.0.1 - - [01/Mar/2025:12:00:00 +0000] "GET / HTTP/1.1" 200 512\n';
        await drop(page, { "access.log": request.repeat(3) });
        await refused(/Cannot open access.log: .* reads like a log/);

        await page.route("**/files?*", (route) => route.fulfill({ status: 413 }));
        await drop(page, { "huge.folded": FOLDED });
        await refused(/Cannot open huge.folded: .*'pilotlight view huge.folded'/);
      },
      { refusals: [413, 422], colorScheme: "light" },
    ));

  // Only a drag from outside the page can carry a folder.
  const skip = IS_FIREFOX && "its driver cannot drag from outside the page";
  it("says why it cannot open a folder", { skip }, () =>
    withPage(server.url, async (page) => {
      const browser = await page.context().newCDPSession(page);
      const data = { items: [], files: [dirname(report)], dragOperationsMask: 1 };
      for (const type of ["dragEnter", "dragOver", "drop"])
        await browser.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
      await page
        .getByRole("alert")
        .getByText(/Cannot open pilotlight-web-\w+: it is a folder/)
        .waitFor();
    }),
  );
}
