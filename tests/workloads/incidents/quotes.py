"""Shipping quotes: Starlette under uvicorn."""

import asyncio
import collections
import json
import math
import os
import random
import statistics
import time
import urllib.parse
import urllib.request
import zlib

from starlette.applications import Starlette
from starlette.responses import JSONResponse

BACKEND = urllib.parse.urlsplit(os.environ["BACKEND_URL"])
DEPOTS = [(n * 7 % 90, n * 13 % 180) for n in range(int(os.environ.get("RULES", 100)) * 30)]

app = Starlette()
metrics = collections.Counter()
maps = {}
rates = {}
rates_lock = None


def nearest_depot(latitude, longitude):
    best = math.inf
    for north, east in DEPOTS:
        across = (east - longitude) * math.cos(math.radians(latitude))
        best = min(best, math.hypot(north - latitude, across))
    return best


def estimate_days(distance):
    deliveries = [distance + day % 9 for day in range(1500)]
    return statistics.mean(deliveries) + statistics.stdev(deliveries)


def print_label(parcel):
    lines = json.dumps([{"parcel": parcel, "line": line} for line in range(400)], indent=1)
    return len(zlib.compress(lines.encode()))


@app.route("/quote/{n:int}")
async def quote(request):
    n = request.path_params["n"]
    start = time.thread_time()
    distance = nearest_depot(n % 90, n % 180)
    metrics["pricing_seconds"] += time.thread_time() - start
    return JSONResponse({"days": estimate_days(distance), "label": print_label(n)})


@app.route("/product/{n:int}")
async def show_map(request):
    region = request.path_params["n"] % 400
    if region not in maps:
        maps[region] = os.urandom(64) * 1024
        metrics["cached_bytes"] += len(maps[region])
    return JSONResponse({"bytes": len(maps[region])})


async def current_rate(currency):
    async with rates_lock:
        return rates.get(currency, 1)


@app.route("/reserve/{n:int}")
async def convert(request):
    return JSONResponse({"rate": await current_rate("EUR")})


async def refresh_rates():
    async with rates_lock:
        reader, writer = await asyncio.open_connection(BACKEND.hostname, BACKEND.port)
        writer.write(b"GET / HTTP/1.1\r\n\r\n")
        rates["EUR"] = len(await reader.readuntil(b"}"))
        writer.close()


@app.route("/restock")
async def refresh(request):
    await refresh_rates()
    return JSONResponse({})


def geocode_address():
    with urllib.request.urlopen(BACKEND.geturl()) as answer:
        return json.load(answer)


@app.route("/address")
async def check_address(request):
    return JSONResponse(geocode_address())


@app.route("/metrics")
async def show_metrics(request):
    return JSONResponse({**metrics, "cpu_seconds": time.process_time()})


async def plan_routes():
    while True:
        await asyncio.sleep(15)
        for _ in range(40):
            sorted(random.sample(DEPOTS, 2000))
            await asyncio.sleep(0)
        metrics["jobs"] += 1


@app.on_event("startup")
async def start():
    global rates_lock
    rates_lock = asyncio.Lock()
    app.state.planner = asyncio.create_task(plan_routes())
