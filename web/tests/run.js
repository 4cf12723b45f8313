// Runs the unit tests beside the sources, then the browser tests: node tests/run.js [unit|browser]

import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const web = fileURLToPath(new URL("..", import.meta.url));
const passes = (file) =>
  spawnSync(process.execPath, ["--test-reporter=spec", file], { stdio: "inherit" }).status === 0;

// Node 18 cannot load TypeScript, so the tests are bundled with what they import.
function unit() {
  const tests = readdirSync(join(web, "src"), { recursive: true }).filter((name) =>
    name.endsWith(".test.js"),
  );
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-web-"));
  const outfile = join(folder, "unit.mjs");
  try {
    const contents = tests.map((name) => `import "./src/${name}";`).join("\n");
    buildSync({
      stdin: { contents, resolveDir: web },
      bundle: true,
      platform: "node",
      format: "esm",
      outfile,
    });
    return passes(outfile);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const suites = { unit, browser: () => passes(join(web, "tests", "browser.js")) };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(suites);
process.exitCode = chosen.map((name) => suites[name]()).every(Boolean) ? 0 : 1;
