"""A web shop: Flask under gunicorn's threads, on PostgreSQL and Redis."""

import collections
import csv
import difflib
import hashlib
import io
import json
import os
import random
import re
import threading
import time
import urllib.request

import flask
import psycopg2
import redis

PROMOTIONS = [
    {"category": n % 7, "minimum": 5 + n % 40, "percent": 1 + n % 15}
    for n in range(int(os.environ.get("RULES", 100)) * 2)
]
STOCK_QUERIES = int(os.environ.get("LOOKUPS", 1))
JOB_SIZE = int(os.environ.get("JOB_SIZE", 1))
BACKEND = os.environ["BACKEND_URL"]
WORDS = "red blue green small large wooden steel cotton lamp chair table shirt kettle".split()
CATALOG = [" ".join(random.Random(n).sample(WORDS, 3)) for n in range(90)]
EMAIL = re.compile(r"^[\w.+-]+@([\w-]+\.)+[a-z]{2,}$")

app = flask.Flask(__name__)
cart_page = app.jinja_env.from_string(
    """<table>{% for item in items %}<tr><td>{{ item.name | title | e }}<td>{{ item.count }}
    <td>{{ "%.2f" | format(item.price) }}{% endfor %}</table><p>Total: {{ total | round(2) }}"""
)
carts = redis.Redis(port=int(os.environ["REDIS_PORT"]))
metrics = collections.Counter()
local = threading.local()
thumbnails = {}
sessions = {}
stock = collections.Counter()
stock_lock = threading.Lock()


def cursor():
    if not hasattr(local, "database"):
        local.database = psycopg2.connect(os.environ["DATABASE_URL"])
        local.database.autocommit = True
    return local.database.cursor()


def load_cart(customer):
    if saved := carts.get(f"cart:{customer}"):
        return json.loads(saved)
    cart = random.Random(customer).sample(range(1, 1000), 60)
    carts.set(f"cart:{customer}", json.dumps(cart), ex=60)
    return cart


def load_products(ids):
    with cursor() as rows:
        rows.execute("select name, category, price from products where id = any(%s)", (ids,))
        return [dict(name=name, category=kind, price=price, count=2) for name, kind, price in rows]


def price_cart(items):
    total = 0
    for item in items:
        best = 0
        for promotion in PROMOTIONS:
            amount = item["price"] * item["count"]
            if promotion["category"] == item["category"] and amount >= promotion["minimum"]:
                best = max(best, round(amount * promotion["percent"] / 100, 2))
        total += item["price"] * item["count"] - best
    return total


def render_cart(items, total):
    return cart_page.render(items=items, total=total)


@app.get("/cart/<int:n>")
def show_cart(n):
    items = load_products(load_cart(n % 50))
    start = time.thread_time()
    total = price_cart(items)
    metrics["pricing_seconds"] += time.thread_time() - start
    return render_cart(items, total)


def search_catalog(query):
    return difflib.get_close_matches(query, CATALOG, n=10, cutoff=0.5)


@app.get("/search/<int:n>")
def search(n):
    start = time.thread_time()
    found = search_catalog(" ".join(random.Random(n).sample(WORDS, 3)))
    metrics["search_seconds"] += time.thread_time() - start
    return flask.jsonify(found)


def hash_password(password):
    return hashlib.pbkdf2_hmac("sha256", password.encode(), b"shop", 8000).hex()


@app.get("/signup/<int:n>")
def sign_up(n):
    if not EMAIL.match(f"customer{n}@mail.example.com"):
        flask.abort(400)
    return {"token": hash_password(str(n))}


def thumbnail(product):
    if product not in thumbnails:
        thumbnails[product] = os.urandom(64) * 1024
        metrics["cached_bytes"] += len(thumbnails[product])
    return thumbnails[product]


@app.get("/product/<int:n>")
def show_product(n):
    return {"thumbnail_bytes": len(thumbnail(n % 400))}


def export_orders():
    rows = [f"{order:08}," * 455 for order in range(128)]
    metrics["churned_bytes"] += sum(map(len, rows))
    return len(rows)


@app.get("/export")
def export():
    return {"rows": export_orders()}


def remember_session(customer):
    history = sessions[customer, time.time()] = []
    for page in range(32):
        history.append(f"{page:08}" * 256)
    metrics["retained_bytes"] += sum(map(len, history))


@app.get("/login/<int:n>")
def log_in(n):
    remember_session(n)
    return {"sessions": len(sessions)}


def reserve_item(product):
    with stock_lock:
        stock[product] -= 1
        return stock[product]


@app.get("/reserve/<int:n>")
def reserve(n):
    return {"left": reserve_item(n % 100)}


def sync_warehouse():
    with stock_lock, urllib.request.urlopen(BACKEND) as answer:
        stock.update(json.load(answer))


@app.get("/restock")
def restock():
    sync_warehouse()
    return {}


def check_availability():
    with cursor() as rows:
        for _ in range(STOCK_QUERIES):
            rows.execute("select pg_sleep(0.02)")


@app.get("/availability")
def availability():
    check_availability()
    return {}


def count_sale():
    with cursor() as rows:
        rows.execute("begin; update totals set sales = sales + 1; select pg_sleep(0.1); commit")


@app.get("/buy/<int:n>")
def buy(n):
    count_sale()
    return {}


@app.get("/metrics")
def show_metrics():
    return {**metrics, "cpu_seconds": time.process_time()}


def write_feed():
    feed = csv.writer(io.StringIO())
    for number in range(40_000 * JOB_SIZE):
        feed.writerow([number, CATALOG[number % len(CATALOG)], number * 0.37])


def rank_bestsellers():
    sales = collections.Counter()
    for _ in range(50_000 * JOB_SIZE):
        sales[random.choice(CATALOG)] += 1


def sign_receipts():
    for number in range(30_000 * JOB_SIZE):
        hashlib.sha512(json.dumps(number).encode()).hexdigest()


def every(seconds, job):
    while True:
        time.sleep(seconds)
        job()
        metrics["jobs"] += 1


for schedule in ((11, write_feed), (17, rank_bestsellers), (23, sign_receipts)):
    threading.Thread(target=every, args=schedule, daemon=True).start()
