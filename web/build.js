// Bundles the page into the files that the binary embeds: node build.js OUTPUT_FOLDER

import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const source = (name) => fileURLToPath(new URL(`src/${name}`, import.meta.url));

async function bundle(entry) {
  const { outputFiles } = await build({
    entryPoints: [source(entry)],
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome111", "firefox121", "safari16.4"],
    write: false,
  });
  return outputFiles[0].text;
}

const allow = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

// Ends inside an open element: the binary appends the profile as JSON, and closes it.
function reportHead(script, style, icon) {
  const policy = [
    "default-src 'none'",
    `script-src ${allow(script)}`,
    `style-src ${allow(style)}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pilotlight</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(icon)}">
<style>${style}</style>
<div id="app"></div>
<script type="module">${script}</script>
<script type="application/json" id="profile">`;
}

const [page, report, style, index, icon] = await Promise.all([
  bundle("main.tsx"),
  bundle("offline/main.tsx"),
  bundle("styles/index.css"),
  readFile(source("index.html"), "utf8"),
  readFile(source("icon.svg"), "utf8"),
]);
const files = {
  "index.html": index,
  "icon.svg": icon,
  "app.js": page,
  "app.css": style,
  "report-head.html": reportHead(report, style, icon),
};
const folder = process.argv[2];
await mkdir(folder, { recursive: true });
for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
