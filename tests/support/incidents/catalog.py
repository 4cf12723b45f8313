"""The incidents and their healthy twins, in waves that each take at most about 1.3 cores."""

from support.incidents import truth
from support.incidents.load import Traffic, once
from support.incidents.model import Cause, Incident, Wave
from support.incidents.programs import (
    BILLING,
    CATALOG,
    CHECKOUT,
    NGINX,
    ORDERS,
    QUOTES,
    SEARCH,
    SHOP,
    STOREFRONT,
    TICKETS,
)

# At 99 Hz, a fifth of 0.4 cores is 8 samples a second. To tell 30% more from chance by five
# standard errors takes about 700 samples a side, and a JIT compiler wants its time first.
DEPLOY = 115
BEFORE, AFTER = (30, DEPLOY), (DEPLOY + 30, DEPLOY + 120)
ONSET = 40  # Of the problems that begin without a deploy.
CHURN = Traffic("/export", 10)  # 5 MiB/s.


def slower_function(name, service, program, function):
    """A fifth of the service gets 30% slower. No label or executable changes."""
    check = truth.costs_more(BEFORE, AFTER, 1.18, 1.45)
    causes = (Cause("regression", function),)
    return Incident(name, service, program, check, causes, 1, restarts={DEPLOY: {"RULES": 130}})


def worse_deploy(name, service, program, function, check, change, *traffic, **rest):
    causes = (Cause("regression", function),)
    return Incident(
        name, service, program, check, causes, traffic=traffic, restarts={DEPLOY: change}, **rest
    )


def release(version, rules):
    return {"OTEL_RESOURCE_ATTRIBUTES": f"service.version={version}", "RULES": rules}


SCRIPTS = (
    slower_function("python-cpu", "shop", SHOP, "price_cart"),
    slower_function("java-cpu", "billing", BILLING, "applyTariffs"),
    slower_function("node-cpu", "storefront", STOREFRONT, "applyDiscounts"),
)

DEPLOYS = (
    slower_function("go-cpu", "orders", ORDERS, "computeTax"),
    slower_function("cpp-cpu", "search", SEARCH, "ScoreDocuments"),
    Incident(
        "python-rollback",  # Back to a version that was seen before, and is slower.
        "quotes",
        QUOTES,
        truth.costs_more((55, DEPLOY), AFTER, 2.2, 3.8),
        (Cause("regression", "nearest_depot"),),
        load=0.2,
        settings=release("1.4", 300),
        restarts={50: release("1.5", 100), DEPLOY: release("1.4", 300)},
    ),
    worse_deploy(
        "nginx-cpu",
        "nginx",
        NGINX,
        r"deflate|ngx_\w+",
        truth.answers_slower("/catalog", DEPLOY, 2),
        {"GZIP_LEVEL": 7},
        load=0.25,
    ),
    worse_deploy(
        "cpp-waiting",
        "documents",
        SEARCH,
        "FetchDocument",
        truth.answers_slower("/availability", DEPLOY, 3.5),
        {"LOOKUPS": 5},
        Traffic("/availability", 8),
    ),
    worse_deploy(
        "python-waiting",
        "stock",
        SHOP,
        "check_availability",
        truth.answers_slower("/availability", DEPLOY, 3.5),
        {"LOOKUPS": 5},
        Traffic("/availability", 8),
    ),
    worse_deploy(
        "go-allocation",
        "exports",
        ORDERS,
        "exportOrders",
        truth.grows("churned_bytes", BEFORE, AFTER, 3.5),
        {"EXPORT_ROWS": 512},
        CHURN,
    ),
    worse_deploy(
        "cpp-disk",
        "journal",
        SEARCH,
        "AppendJournal",
        truth.grows("written_bytes", BEFORE, AFTER, 4.5),
        {"JOURNAL_PAGES": 5},
        Traffic("/journal", 5),
    ),
)


def server_deploys(
    language, service, program, computes, waits, path="/quote/{n}", lookup="/availability"
):
    """One deploy has a function do four times the work, and another asks a backend five times."""
    slower, waiting = truth.answers_slower(path, DEPLOY, 1.3), truth.answers_slower(
        lookup, DEPLOY, 3
    )
    return (
        worse_deploy(
            f"{language}-cpu", service, program, computes, slower, {"RULES": 400}, load=0.3
        ),
        worse_deploy(
            f"{language}-waiting",
            f"{service}-stock",
            program,
            waits,
            waiting,
            {"LOOKUPS": 5},
            Traffic(lookup, 8),
        ),
    )


SERVERS = (
    *server_deploys("ruby", "catalog", CATALOG, "best_discount", "check_stock"),
    *server_deploys(
        "php", "checkout", CHECKOUT, "shippingCost", "checkStock", "/php/{n}", "/php/stock"
    ),
    *server_deploys("dotnet", "tickets", TICKETS, "BestSeat", "CountFreeSeats"),
)


def lock(name, service, program, waiter, holder, start, waits="/reserve/{n}", holds="/restock"):
    """One request in 0.4 s holds a lock for 0.2 s, and 30 a second need it for a moment."""
    traffic = (Traffic(waits, 30), Traffic(holds, 2.5, start))
    unknowable = ("holder",) if program is QUOTES else ()  # asyncio's locks record no owner.
    causes = (Cause("contention", waiter, holder, may_omit=unknowable),)
    check = truth.delays(waits, 0.03, start)
    return Incident(
        name, service, program, check, causes, traffic=traffic, backend_latency={0: 0.2}
    )


def long_wait(function):
    return tuple(
        Cause(kind, function, may_omit=("holder",)) for kind in ("wait", "spike", "contention")
    )


def deadlock(name, service, program, functions, *paths):
    either = "|".join(functions)
    causes = (Cause("deadlock", either, either),)
    traffic = tuple(once(path, ONSET) for path in paths)
    return Incident(name, service, program, truth.never_answers(*paths), causes, traffic=traffic)


LOCKS = (
    lock("cpp-convoy", "index", SEARCH, "LookUpTerm", "CompactSegments", 0, holds="/compact/200"),
    lock("cpp-lock-guard", "querylog", SEARCH, "Append", "Flush", ONSET, "/log/{n}", "/flush"),
    lock("python-lock", "shop", SHOP, "reserve_item", "sync_warehouse", ONSET),
    lock("asyncio-lock", "quotes", QUOTES, "current_rate", "refresh_rates", ONSET),
    lock("go-mutex", "orders", ORDERS, "reserveItem", "syncWarehouse", 0),
    lock("java-synchronized", "billing", BILLING, "reserveCredit", "settleLedger", 0),
    Incident(
        "postgres-row-lock",  # Each sale holds the row for 0.1 s, and they come five at a time.
        "checkout",
        SHOP,
        truth.delays("/buy/{n}", 0.2),
        (
            Cause("contention", ".+", ".+", service="postgres", may_omit=("holder",)),
            *long_wait("count_sale"),
        ),
        traffic=tuple(Traffic("/buy/{n}", 5000, at, at + 0.001) for at in range(120)),
    ),
    Incident(
        "java-starved-pool",  # One thread, and five jobs of 0.15 s at a time.
        "statements",
        BILLING,
        truth.delays("/statement", 0.3),
        long_wait("awaitStatement"),
        traffic=tuple(Traffic("/statement", 5000, at, at + 0.001) for at in range(120)),
        backend_latency={0: 0.15},
    ),
    deadlock("cpp-deadlock", "shards", SEARCH, ("SplitShard", "MergeShards"), "/split", "/merge"),
    deadlock(
        "java-deadlock",
        "accounts",
        BILLING,
        ("chargeAccount", "refundAccount"),
        "/charge",
        "/refund",
    ),
)

STALLS = (
    Incident(
        "python-spike",  # Eight times the searches, beside three jobs that each peak higher.
        "shop",
        SHOP,
        truth.grows("search_seconds", (5, 78), (80, 90), 6),
        (Cause("spike", "search_catalog"),),
        traffic=(Traffic("/search/{n}", 20), Traffic("/search/{n}", 7 * 21, 80, 90)),
        settings={"JOB_SIZE": 5},
    ),
    Incident(
        "go-slow-backend",
        "orders",
        ORDERS,
        truth.answers_slower("/availability", 70, 8),
        long_wait("checkAvailability"),
        traffic=(Traffic("/availability", 10),),
        backend_latency={0: 0.02, 70: 0.3},
    ),
    Incident(
        "cpp-stall",
        "search",
        SEARCH,
        truth.stalls("/reserve/{n}", 4.5),
        (Cause("stall", "LookUpTerm", "CompactSegments"), Cause("stall", "CompactSegments")),
        traffic=(Traffic("/reserve/{n}", 2), once("/compact/6000", 60)),
    ),
    Incident(
        "node-blocked-loop",
        "storefront",
        STOREFRONT,
        truth.stalls("/cart/{n}", 0.7),
        (Cause("stall", "buildSitemap"),),
        traffic=(Traffic("/sitemap", 0.2, ONSET),),
    ),
    Incident(
        "asyncio-blocked-loop",
        "quotes",
        QUOTES,
        truth.stalls("/quote/{n}", 0.7),
        (Cause("stall", "geocode_address"),),
        traffic=(Traffic("/address", 0.2, ONSET),),
        backend_latency={0: 1},
    ),
)


def leak(name, service, program, function, needs_function=False):
    causes = (Cause("leak", function, may_omit=() if needs_function else ("function",)),)
    traffic = (Traffic("/login/{n}", 8), CHURN)
    return Incident(name, service, program, truth.leaks, causes, traffic=traffic)


def heavy_collection(name, service, program, **settings):
    """What is live nearly fills the heap that the runtime may use."""
    causes = (Cause("collection", "exportOrders", may_omit=("function",)),)
    traffic = (Traffic("/export", 20),)
    return Incident(
        name, service, program, truth.collects, causes, traffic=traffic, settings=settings
    )


MEMORY = (
    leak("cpp-leak", "search", SEARCH, "RememberSession"),
    leak("go-leak", "orders", ORDERS, "rememberSession", needs_function=True),
    leak("java-leak", "billing", BILLING, "rememberSession"),
    leak("node-leak", "storefront", STOREFRONT, "rememberSession"),
    leak("python-leak", "shop", SHOP, "remember_session"),
    Incident(
        "go-goroutine-leak",
        "notifier",
        ORDERS,
        truth.leaks_goroutines,
        (Cause("leak", "awaitConfirmation|subscribe"),),
        traffic=(Traffic("/subscribe/{n}", 20),),
    ),
    heavy_collection(
        "java-gc",
        "ledger",
        BILLING,
        JAVA_OPTS="-Xmx96m -XX:+UseSerialGC",
        ARCHIVED_ORDERS=1_600_000,
    ),
    heavy_collection("go-gc", "archive", ORDERS, GOGC=15, ARCHIVED_ORDERS=1_500_000),
)


def twin(language, service, program, *traffic):
    """Starts beneath `up`, fills a cache, runs a periodic job, restarts, and does so again."""
    name = f"{language}-twin"
    return Incident(
        name, service, program, truth.is_healthy, (), 0.35, traffic, restarts={DEPLOY: {}}
    )


CACHE = Traffic("/product/{n}", 20)
FREE_LOCK = Traffic("/reserve/{n}", 10)
QUICK_BACKEND = Traffic("/availability", 4)
TWINS = (
    twin("python", "shop", SHOP, CACHE, CHURN, FREE_LOCK, QUICK_BACKEND),
    twin("asyncio", "quotes", QUOTES, CACHE, FREE_LOCK),
    twin("java", "billing", BILLING, CACHE, CHURN, FREE_LOCK),
    twin("node", "storefront", STOREFRONT, CACHE, CHURN),
    twin("go", "orders", ORDERS, CACHE, CHURN, FREE_LOCK, QUICK_BACKEND),
    twin("cpp", "search", SEARCH, CACHE, CHURN, FREE_LOCK, QUICK_BACKEND, Traffic("/journal", 2)),
    twin("nginx", "nginx", NGINX, QUICK_BACKEND),
)

# A wave ends two minutes after its deploy or the start of its leaks, which is the time allowed.
WAVES = (
    Wave("scripts", DEPLOY + 120, SCRIPTS),
    Wave("deploys", DEPLOY + 120, DEPLOYS),
    Wave("servers", DEPLOY + 120, SERVERS),
    Wave("locks", 90, LOCKS),
    Wave("stalls", 110, STALLS),
    Wave("memory", 120, MEMORY),
    Wave("twins", DEPLOY + 120, TWINS, profiler_first=True),
)
