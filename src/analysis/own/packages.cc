// Widely used packages. Where a path shows that code is installed, these lists only tell a library
// from an application that is installed beside it.

#include "analysis/own/provenance.h"

namespace pilotlight {
namespace {

struct Registry {
  Pattern frameworks;
  Pattern libraries;
};

const Registry& Python() {
  static const Registry registry{
      FixedPattern("gunicorn|uvicorn|hypercorn|daphne|granian|waitress|cheroot|cherrypy|flask|quart"
                   "|werkzeug|django|rest_framework|starlette|fastapi|litestar|sanic|falcon|bottle"
                   "|pyramid|tornado|twisted|aiohttp|grpc|celery|rq|dramatiq|huey|apscheduler|click"
                   "|typer|gevent|eventlet|_?pytest"),
      FixedPattern(
          R"((flask|django|opentelemetry|pytest|psycopg|pydantic|google|azure|jinja|markup)\w*)"
          "|asgiref|anyio|trio|sniffio|uvloop|httptools|h11|h2|hpack|websockets|wsproto|greenlet"
          "|billiard|kombu|amqp|vine|blinker|itsdangerous|whitenoise|corsheaders|sentry_sdk|ddtrace"
          "|newrelic|elasticapm|prometheus_client|pyroscope|statsd|structlog|loguru|wrapt|decorator"
          "|sqlalchemy|alembic|peewee|asyncpg|pymysql|MySQLdb|mysql|aiomysql|aiosqlite|pg8000|redis"
          "|aioredis|hiredis|pymongo|bson|motor|pymemcache|elasticsearch|cassandra|kafka|aiokafka"
          "|confluent_kafka|pika|requests|urllib3|httpx|httpcore|certifi|idna|chardet|yarl|"
          "multidict"
          "|charset_normalizer|boto3|botocore|s3transfer|numpy|scipy|pandas|polars|pyarrow|sklearn"
          "|torch|tensorflow|keras|jax|transformers|tokenizers|matplotlib|PIL|cv2|numba|joblib|dask"
          "|yaml|ujson|orjson|simplejson|msgpack|msgspec|marshmallow|jsonschema|lxml|bs4|regex|"
          "attrs?"
          "|cryptography|OpenSSL|jwt|bcrypt|passlib|dateutil|pytz|babel|six|typing_extensions|tqdm"
          "|cachetools|tenacity|setuptools|pkg_resources|_distutils_hack|importlib_metadata|cffi"
          "|packaging|psutil|rich|pygments|graphql|graphene|strawberry|zope")};
  return registry;
}

const Registry& JavaScript() {
  static const Registry registry{
      FixedPattern(
          "express|router|connect|koa|koa-.*|@koa/.*|fastify|@fastify/.*|find-my-way|@hapi/.*"
          "|@nestjs/.*|next|nuxt|h3|hono|restify|@apollo/.*|graphql|@grpc/.*|socket.io|bull"
          "|bullmq|pm2|commander|yargs|ts-node|tsx"),
      FixedPattern(
          "(express|pg|lodash|pino|mysql|passport|body|cookie|react|mongo|babel|webpack).*"
          "|@(opentelemetry|sentry|aws-sdk|smithy|google-cloud|azure|prisma|redis|ioredis|babel"
          "|pyroscope|datadog)/"
          ".*|dd-trace|newrelic|prom-client|cors|helmet|compression|morgan|multer"
          "|raw-body|iconv-lite|qs|send|serve-static|finalhandler|on-finished|etag|debug|depd|ws"
          "|engine.io|axios|node-fetch|got|undici|follow-redirects|redis|ioredis|bson|knex|"
          "sequelize"
          "|typeorm|better-sqlite3|sqlite3|kafkajs|amqplib|winston|sonic-boom|ajv|joi|zod|validator"
          "|moment|dayjs|date-fns|luxon|uuid|jsonwebtoken|bcrypt(js)?|rxjs|bluebird|async|tslib"
          "|core-js|protobufjs|fast-json-stringify|lru-cache|handlebars|ejs|pug|sharp|typescript"
          "|readable-stream|graceful-fs|underscore|ramda|js-yaml|marked|cheerio")};
  return registry;
}

const Registry& Ruby() {
  static const Registry registry{
      FixedPattern(
          "puma|unicorn|passenger|thin|falcon|webrick|rack|railties|actionpack|sinatra|grape"
          "|roda|sidekiq|resque|activejob|thor|rake"),
      FixedPattern(
          "(active|action|rack|opentelemetry|sentry|aws|redis|faraday|dry|concurrent).*"
          "|bundler|bootsnap|zeitwerk|pg|mysql2|sqlite3|sequel|connection_pool|json|oj|i18n"
          "|nokogiri|devise|warden|graphql|ddtrace|datadog|newrelic_rpm|pyroscope|logger")};
  return registry;
}

const Registry& Go() {
  static const Registry registry{
      FixedPattern(R"(google\.golang\.org/grpc.*|github\.com/(gin-gonic|labstack|gofiber|go-chi)"
                   R"(|gorilla|valyala|julienschmidt|spf13|urfave)/.*)"),
      FixedPattern(
          R"((golang\.org|google\.golang\.org|go\.uber\.org|gopkg\.in|go\.opentelemetry\.io|gorm\.io)"
          R"(|go\.opencensus\.io|go\.mongodb\.org|cloud\.google\.com|k8s\.io/(client-go|apimachinery))"
          R"(|github\.com/(golang|gogo|google|lib|jackc|jmoiron|go-sql-driver|mattn|redis|go-redis)"
          R"(|sirupsen|rs|json-iterator|goccy|bytedance|klauspost|aws|segmentio|IBM|nats-io|cespare)"
          R"(|grpc-ecosystem|go-playground|DataDog|!data!dog|!i!b!m|prometheus/client_golang))(/.*)?)")};
  return registry;
}

// Rust's crates and C++'s namespaces.
const Registry& Native() {
  static const Registry registry{
      FixedPattern(R"(tokio|hyper|axum|actix\w*|rocket|warp|tonic|rayon\w*)"),
      FixedPattern(
          R"((tokio|hyper|axum|tower|futures|serde|crossbeam|parking_lot|regex|rand|tracing|sqlx)\w*)"
          "|async_std|mio|h2|httparse|hashbrown|indexmap|dashmap|smallvec|itertools|lock_api|memchr"
          "|aho_corasick|once_cell|anyhow|prost|reqwest|rustls|diesel|chrono|flate2|miniz_oxide|"
          "sha2"
          "|libc|clap|boost|absl|folly|fmt|spdlog|nlohmann|rapidjson|simdjson|Eigen|tbb|asio|re2"
          "|google|grpc|grpc_core|tcmalloc")};
  return registry;
}

const Registry& RegistryOf(Language language) {
  switch (language) {
    case Language::kPython:
      return Python();
    case Language::kJavaScript:
      return JavaScript();
    case Language::kRuby:
      return Ruby();
    case Language::kGo:
      return Go();
    default:
      return Native();
  }
}

}  // namespace

Provenance PackageProvenance(Language language, std::string_view name) {
  const auto& [frameworks, libraries] = RegistryOf(language);
  const PackageKind kind = frameworks.MatchesAll(name)  ? PackageKind::kFramework
                           : libraries.MatchesAll(name) ? PackageKind::kLibrary
                                                        : PackageKind::kUnlisted;
  return {Owner::kPackage, language, kind, name};
}

bool IsPythonStandardModule(std::string_view name) {
  static const Pattern modules = FixedPattern(
      R"(_(collections_abc|weakrefset|strptime|py\w+)|abc|argparse|ast|asyncio|base64|bisect|codecs)"
      "|collections|concurrent|configparser|contextlib|copy|csv|ctypes|dataclasses|datetime|decimal"
      "|difflib|email|encodings|enum|fnmatch|fractions|functools|genericpath|glob|gzip|hashlib|"
      "heapq"
      "|hmac|html|http|importlib|inspect|ipaddress|json|linecache|logging|multiprocessing|os|"
      "pathlib"
      "|pickle|posixpath|pprint|queue|random|re|runpy|sched|selectors|shutil|socket|socketserver"
      R"(|sqlite3|sre_\w+|ssl|statistics|string|subprocess|tarfile|tempfile|textwrap|threading)"
      "|tokenize|traceback|typing|unittest|urllib|uuid|warnings|weakref|wsgiref|xml|zipfile");
  return modules.MatchesAll(name);
}

}  // namespace pilotlight
