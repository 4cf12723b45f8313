// Opens one folded file in Pilotlight's page and in speedscope, and prints the times as JSON:
// node bench/first_picture.js FILE

import { launch, ROW_HEIGHT, settled } from "../tests/support/browser.js";
import { startServer } from "../tests/support/pilotlight.js";

const ZOOMS = 5;
const [file] = process.argv.slice(2);
const browser = await launch({ webgl: true });

/** Both viewers write their labels on a 2D canvas, so the root's label marks the first picture. */
async function newPage() {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.addInitScript(() => {
    let drawn;
    window.firstPicture = new Promise((resolve) => (drawn = resolve));
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
      if (text === "main") drawn(Date.now());
      fillText.call(this, text, ...rest);
    };
  });
  return page;
}

const firstPicture = (page) => page.evaluate(() => window.firstPicture);

/** Clicks a frame, and times the frames of the animation and the arrival of the detail. */
async function zoom(page, row) {
  await page.evaluate(() => {
    window.work = [];
    const { clearRect } = CanvasRenderingContext2D.prototype;
    window.plainClear ??= clearRect;
    CanvasRenderingContext2D.prototype.clearRect = function (...place) {
      window.work.push(performance.now());
      window.plainClear.apply(this, place);
    };
  });
  const { x, y } = await page.locator(".flame canvas").boundingBox();
  const start = Date.now();
  await page.mouse.click(x + 4, y + (row + 0.5) * ROW_HEIGHT);
  await settled(page);
  const detail = Date.now() - start;
  await page.waitForTimeout(300);
  const times = await page.evaluate(() => window.work);
  return { detail, frames: times.slice(1).map((time, at) => time - times[at]) };
}

const median = (values) => values.sort((left, right) => left - right)[values.length >> 1];

/** Timed from before the server starts, so reading the file counts. */
async function pilotlight() {
  const page = await newPage();
  const start = Date.now();
  const server = await startServer("view", file);
  await page.goto(server.url);
  const first = (await firstPicture(page)) - start;
  await settled(page);
  const zooms = [];
  for (let step = 1; step <= ZOOMS; step++) zooms.push(await zoom(page, 1 + 2 * step));
  await Promise.all([page.close(), server.stop()]);
  return {
    first,
    frame: median(zooms.flatMap(({ frames }) => frames)),
    detail: Math.max(...zooms.map(({ detail }) => detail)),
  };
}

/** Timed from when its loaded page is handed the file. */
async function speedscope() {
  const page = await newPage();
  const index = new URL("../node_modules/speedscope/dist/release/index.html", import.meta.url);
  await page.goto(index.href);
  const input = await page.waitForSelector("input[type=file]", { state: "attached" });
  const start = Date.now();
  await input.setInputFiles(file);

  const first = (await firstPicture(page)) - start;
  await page.close();
  return { first };
}

console.log(JSON.stringify({ pilotlight: await pilotlight(), speedscope: await speedscope() }));
await browser.close();
