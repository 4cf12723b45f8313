// Opens a file in speedscope's own page, and prints what speedscope made of it, by having it export
// that again: each function's self value, as JSON.

import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { chromium } from "playwright-core";

const [executablePath, path] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-background-networking", "--enable-unsafe-swiftshader"],
});
const page = await browser.newPage({ offline: true });
page.setDefaultTimeout(300_000);
page.on("dialog", (dialog) => {
  console.error(dialog.message());
  process.exit(1);
});
await page.goto(import.meta.resolve("speedscope/dist/release/index.html"));
await page.setInputFiles("input[type=file]", {
  name: basename(path),
  mimeType: "application/octet-stream",
  buffer: readFileSync(path),
});
const download = page.waitForEvent("download");
await page.getByText("Export").click();
const exported = JSON.parse(readFileSync(await (await download).path(), "utf8"));
await browser.close();

const self = {};
for (const { samples, weights } of exported.profiles) {
  samples.forEach((stack, index) => {
    const { name } = exported.shared.frames[stack.at(-1)];
    self[name] = (self[name] ?? 0) + weights[index];
  });
}
console.log(JSON.stringify({ unit: exported.profiles[0].unit, self }));
