// One browser for the whole run, since starting it costs more than most tests. It is Chromium, or
// with PILOTLIGHT_BROWSER=firefox, Firefox.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { chromium, firefox } from "playwright-core";
import { scratchFile } from "./pilotlight.js";

const QUIET = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-first-run",
];
const TIMEOUT_MILLISECONDS = Number(process.env.PILOTLIGHT_TEST_TIMEOUT ?? 60) * 1000;
const DOWNLOADS = scratchFile("downloads");
export const ROW_HEIGHT = 20;

export const IS_FIREFOX = process.env.PILOTLIGHT_BROWSER === "firefox";

function find(program, suite) {
  const path = process.env.PATH.split(":")
    .map((folder) => join(folder, program))
    .find(existsSync);
  assert(path, `${program} is not on PATH; ./dev ${suite} installs it`);
  return path;
}

export function launch({ webgl = false } = {}) {
  // Playwright's usual driver needs its own patched Firefox. This channel's speaks WebDriver BiDi.
  if (IS_FIREFOX)
    return firefox.launch({
      channel: "moz-firefox",
      downloadsPath: DOWNLOADS,
      executablePath: find("firefox-esr", "test-firefox"),
    });
  return chromium.launch({
    executablePath: find("chromium", "test"),
    args: [...QUIET, webgl ? "--enable-unsafe-swiftshader" : "--disable-gpu"],
  });
}

let browser;
let shared;

export async function closeBrowser() {
  await (await browser)?.close();
}

async function newContext(options) {
  browser ??= launch();
  const context = await (
    await browser
  ).newContext({
    viewport: { width: 1280, height: 800 },
    reducedMotion: "reduce",
    timezoneId: "UTC",
    ...options,
  });
  context.setDefaultTimeout(TIMEOUT_MILLISECONDS);
  // Notes the labels that each canvas shows, so that tests can read a flame graph and click on it.
  await context.addInitScript(() => {
    const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.clearRect = function (...place) {
      this.canvas.labels = [];
      clearRect.apply(this, place);
    };
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
      this.canvas.labels?.push({ text, x, y });
      fillText.call(this, text, x, y, ...rest);
    };
  });
  return context;
}

/**
 * Runs `test` on a page at `url`. It fails on a console error, a dialog, or a request to another
 * origin. `refusals` are the HTTP statuses that the test provokes, which Chromium logs as errors.
 */
export async function withPage(url, test, { refusals = [], ...options } = {}) {
  const own = Object.keys(options).length > 0;
  // A page of its own, or what the last test's page still loads would count here.
  const context = await (own ? newContext(options) : (shared ??= newContext()));
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a dialog opened: ${dialog.message()}`));
  page.on("console", (message) => {
    const expected = refusals.some((status) => message.text().includes(`status of ${status}`));
    if (message.type() === "error" && !expected)
      faults.push(`${message.text()} ${message.location().url}`);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin)
      faults.push(`loaded ${request.url()}`);
  });
  try {
    await page.goto(url);
    await settled(page);
    await test(page);
  } finally {
    for (const event of ["pageerror", "dialog", "console", "request"])
      page.removeAllListeners(event);
    await (own ? context : page).close();
    assert.deepEqual(faults, []);
  }
}

/** Waits until nothing has been loading for a few frames. */
export function settled(page) {
  return page.evaluate(async () => {
    for (let calm = 0; calm < 4; ) {
      await new Promise(requestAnimationFrame);
      calm =
        document.querySelector("main") && !document.querySelector("[aria-busy=true], .skeleton")
          ? calm + 1
          : 0;
    }
  });
}

/** Playwright's own goBack waits in vain in Firefox when only the fragment changes. */
export function goBack(page) {
  return page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("hashchange", () => resolve(), { once: true });
        history.back();
      }),
  );
}

/** The second click of a double click. Firefox's driver counts clicks by the time between them. */
export async function clickAgain(page, x, y) {
  if (IS_FIREFOX) {
    const click = (at) =>
      document
        .elementFromPoint(...at)
        .dispatchEvent(new PointerEvent("click", { detail: 2, bubbles: true, cancelable: true }));
    await page.evaluate(click, [x, y]);
  } else {
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
}

/** Retries an assertion until it holds. */
export async function eventually(check) {
  for (const deadline = Date.now() + TIMEOUT_MILLISECONDS; ; ) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

/** The flame graph in a page or a part of one. */
export function flame(within) {
  const canvas = within.locator(".flame canvas");
  const labels = () => canvas.evaluate((element) => element.labels ?? []);
  const find = (name) =>
    eventually(async () => {
      const all = await labels();
      const label = all.find(({ text }) => text === name);
      assert(label, `no frame ${name} among ${all.map(({ text }) => text).join(", ")}`);
      return { x: label.x + 4, y: label.y };
    });
  return {
    find,
    names: async () => (await labels()).map(({ text }) => text),
    rowOf: async (name) => Math.floor((await find(name)).y / ROW_HEIGHT),
    click: async (name, options) => canvas.click({ position: await find(name), ...options }),
    hover: async (name) => canvas.hover({ position: await find(name) }),
    /** The frame's fill, as red, green and blue. */
    async colorOf(name) {
      const { x, y } = await find(name);
      const read = (element, at) => [
        ...element.getContext("2d").getImageData(at.x - 7, at.y, 1, 1).data,
      ];
      return (await canvas.evaluate(read, { x, y })).slice(0, 3);
    },
  };
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });

/** The text of each cell, row by row. */
export function rowsOf(within) {
  return within
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

/** Drags between two places of an element, given as shares of its width and height. */
export async function drag(element, [fromX, fromY], [toX, toY]) {
  await element.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await element.boundingBox();
  const { mouse } = element.page();
  await mouse.move(x + fromX * width, y + fromY * height);
  await mouse.down();
  await mouse.move(x + toX * width, y + toY * height, { steps: 2 });
  await mouse.up();
}

/** Drops files, given as names and texts, oldest first. */
export function drop(page, files) {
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

/** The file that a click on `button` saves. */
export async function savedBy(button) {
  const page = button.page();
  if (!IS_FIREFOX) {
    const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
    return {
      name: download.suggestedFilename(),
      text: readFileSync(await download.path(), "utf8"),
    };
  }
  // Playwright misses Firefox's event for a blob, so wait for a file of the blob's size.
  rmSync(DOWNLOADS, { recursive: true, force: true });
  mkdirSync(DOWNLOADS);
  await page.evaluate(() => {
    const create = URL.createObjectURL;
    window.savedBytes = new Promise((resolve) => {
      URL.createObjectURL = (blob) => (resolve(blob.size), create(blob));
    });
  });
  await button.click();
  const size = await page.evaluate(() => window.savedBytes);
  return eventually(() => {
    const [name, ...partial] = readdirSync(DOWNLOADS);
    assert(name && partial.length === 0 && !name.endsWith(".part"), "nothing was saved");
    const bytes = readFileSync(join(DOWNLOADS, name));
    assert.equal(bytes.length, size);
    return { name, text: bytes.toString() };
  });
}

/** Saves a format from the Export menu; in a comparison, of one side. */
export async function exported(page, format, side) {
  await page.getByRole("button", { name: "Export" }).click();
  if (side) await page.getByRole("combobox", { name: "Side" }).selectOption(side);
  return savedBy(page.getByRole("button", { name: format }));
}

export const stateOf = (page) => new URLSearchParams(page.url().split("?")[1]);
