// Runs the binary as a user would.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const PILOTLIGHT = join(
  process.env.PILOTLIGHT_BUILD_DIR ?? join(ROOT, "build"),
  "pilotlight",
);

const scratch = mkdtempSync(join(tmpdir(), "pilotlight-web-"));
const servers = new Set();
process.on("exit", () => {
  for (const server of servers) server.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

/** A path in this run's own folder; with `content`, a file there. */
export function scratchFile(name, content) {
  const path = join(scratch, name);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

export const run = promisify(execFile);
export const pilotlight = (...words) => run(PILOTLIGHT, words, { maxBuffer: 1 << 28 });

/** Starts `up`, `serve` or `view` on a free loopback port. */
export async function startServer(...words) {
  const child = spawn(PILOTLIGHT, [...words, "--listen", "127.0.0.1:0"], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  servers.add(child);
  const exited = once(child, "exit").then(() => servers.delete(child));
  let log = "";
  const url = await new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => {
      const found = /listening on (\S+)\n/.exec((log += text));
      if (found) resolve(found[1]);
    });
    exited.then(() => reject(new Error(`the server ended: ${log}`)));
  });
  const stop = () => {
    child.kill();
    return exited;
  };
  return { url, stop };
}
