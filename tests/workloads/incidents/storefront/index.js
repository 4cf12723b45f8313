// A shop's pages, rendered on the server.
const crypto = require("node:crypto");
const http = require("node:http");
const zlib = require("node:zlib");

const WORDS = "red blue green small large wooden steel cotton lamp chair table shirt".split(" ");
const products = Array.from({ length: 1200 }, (_, id) => ({
  id,
  name: [id, id * 5 + 1, id * 7 + 2].map((n) => WORDS[n % WORDS.length]).join(" "),
  category: id % 7,
  price: 3 + ((id * 37) % 200),
}));
const catalog = JSON.stringify(products);
const discounts = Array.from({ length: Number(process.env.RULES ?? 100) * 3 }, (_, n) => ({
  category: n % 7,
  minimum: 5 + (n % 40),
  percent: 1 + (n % 15),
}));
const metrics = { pricing_seconds: 0, cached_bytes: 0, churned_bytes: 0, retained_bytes: 0, jobs: 0 };
const thumbnails = new Map();
const sessions = [];

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function loadCatalog() {
  return JSON.parse(catalog);
}

function applyDiscounts(items) {
  for (const item of items) {
    let best = 0;
    for (const discount of discounts) {
      if (discount.category === item.category && item.price >= discount.minimum) {
        best = Math.max(best, Math.round(item.price * discount.percent) / 100);
      }
    }
    item.price -= best;
  }
}

function renderPage(items) {
  let page = "<ul>";
  for (const { id, name, price } of items) {
    const link = name.replace(/\W+/g, "-");
    page += `<li><a href="/${id}/${link}">${name.toUpperCase()}</a> ${price.toFixed(2)}`;
  }
  return page;
}

function compressPage(page) {
  return zlib.gzipSync(page, { level: 4 });
}

function showCategory() {
  const items = loadCatalog();
  const start = cpuSeconds();
  applyDiscounts(items);
  metrics.pricing_seconds += cpuSeconds() - start;
  return compressPage(renderPage(items)).length;
}

function searchProducts(n) {
  const pattern = new RegExp(`\\b(${WORDS[n % WORDS.length]}|.*e)\\b.*t`, "i");
  const found = [];
  for (const product of products) {
    if (pattern.test(product.name)) found.push(`${product.name} ${product.id}`);
  }
  return found.sort(new Intl.Collator("en").compare).slice(0, 10);
}

function hashPassword(n) {
  return crypto.pbkdf2Sync(String(n), "storefront", 5000, 32, "sha256").toString("hex");
}

function thumbnail(n) {
  if (!thumbnails.has(n % 400)) {
    thumbnails.set(n % 400, Buffer.alloc(65536, n));
    metrics.cached_bytes += 65536;
  }
  return thumbnails.get(n % 400).length;
}

function exportOrders() {
  const rows = [];
  for (let order = 0; order < 128; order++) rows.push(new Array(512).fill(order + 0.5));
  metrics.churned_bytes += rows.length * 512 * 8;
  return rows.length;
}

function rememberSession(n) {
  for (let page = 0; page < 32; page++) sessions.push(new Array(256).fill(n + 0.5));
  metrics.retained_bytes += 32 * 256 * 8;
  return sessions.length;
}

function buildSitemap() {
  let links = 0;
  for (const end = Date.now() + 1000; Date.now() < end; ) {
    for (const { name } of products) links += encodeURIComponent(name).length;
  }
  return links;
}

function signFeed(partsLeft) {
  for (let n = 0; n < 20; n++) crypto.createHash("sha512").update(catalog).digest();
  if (partsLeft > 0) setImmediate(signFeed, partsLeft - 1);
  else metrics.jobs++;
}

const routes = {
  cart: showCategory,
  search: searchProducts,
  signup: hashPassword,
  product: thumbnail,
  export: exportOrders,
  login: rememberSession,
  sitemap: buildSitemap,
  metrics: () => ({ ...metrics, cpu_seconds: cpuSeconds() }),
};

function handleRequest(request, response) {
  const [, route, n] = request.url.split("/");
  response.end(JSON.stringify(routes[route](Number(n))));
}

setInterval(signFeed, 15_000, 30);
http.createServer(handleRequest).listen(process.env.PORT, "127.0.0.1");
