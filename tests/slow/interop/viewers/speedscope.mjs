// Opens a file in speedscope's own page, and prints what speedscope made of it, by having it export
// that again: each function's self value, as JSON.

import { readFileSync } from "node:fs";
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
await page.setInputFiles("input[type=file]", path);
const download = page.waitForEvent("download");
await page.getByText("Export").click();
const exported = JSON.parse(readFileSync(await (await download).path(), "utf8"));
await browser.close();

const self = {};
const open = [];
let last = 0;
for (const { type, frame, at } of exported.profiles[0].events) {
  if (open.length > 0 && at > last) self[open.at(-1)] = (self[open.at(-1)] ?? 0) + at - last;
  last = at;
  if (type === "O") open.push(exported.shared.frames[frame].name);
  else open.pop();
}
console.log(JSON.stringify({ unit: exported.profiles[0].unit, self }));
