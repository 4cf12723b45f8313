// Two minutes in the life of four services, with one known fault each, as OTLP's JSON. Real
// programs would need minutes of real time to show the same.

import { recorder } from "./otlp.js";
import { HOSTILE } from "./profiles.js";

export const SECONDS = 120;
export const DEPLOY_SECOND = 60;
export const SPIKE = { from: 83_200, to: 83_500 };

/** The line of shop.c on which `checksum` spends its time. */
export const HOT_LINE = 3;
export const SOURCE = `long checksum(const char* text) {
  long sum = 0; // <b>not bold</b> </script>
  while (*text) sum = sum * 31 + *text++;
  return sum;
}
`;

export function fleet() {
  const { profile, timed, toJson } = recorder();
  const [deploy, end] = [DEPLOY_SECOND * 1000, SECONDS * 1000];
  const service = (name, more) => ({ "service.name": name, host: "web-1", ...more });
  const thread = (tid, name, more) => ({ tid, thread: name, ...more });

  for (const [version, from, to, encode] of [
    ["1.4.0", 0, deploy, 0.1],
    ["1.5.0", deploy, end, 0.3],
  ]) {
    const steady = ["route", "parse_query", "load_cart", "price_cart", "render", "write_log"];
    timed(service("checkout", { version }), "cpu", from, to, [
      [`main;serve;checksum@${HOT_LINE}`, 0.4, thread("11", "http")],
      ["main;serve;checksum@2", 0.03, thread("11", "http")],
      ["main;serve;reply;encode_json", encode, thread("12", "writer")],
      ...steady.map((name) => [`main;serve;${name}`, 0.07, thread("11", "http")]),
    ]);
  }

  timed(service("search"), "cpu", 0, end, [
    ["main;query;rank", 0.08, thread("21", "query")],
    ...["22", "23", "24"].map((tid) => [
      "main;refresh;rebuild_index",
      1,
      thread(tid, "indexer"),
      SPIKE.from,
      SPIKE.to,
    ]),
  ]);

  const ledger = service("ledger");
  const [hot, cold] = [{ lock: "accounts_mutex" }, { lock: HOSTILE[0] }];
  timed(ledger, "cpu", 0, end, [["main;audit;scan_accounts", 0.3, thread("31", "audit")]]);
  timed(ledger, "lock", 0, end, [
    ["main;transfer;pthread_mutex_lock", 0.6, hot],
    ["main;report;pthread_mutex_lock", 0.01, cold],
  ]);
  timed(ledger, "lock_blame", 0, end, [
    ["main;audit;pthread_mutex_unlock", 0.6, hot],
    ["main;rotate;pthread_mutex_unlock", 0.01, cold],
  ]);
  timed(ledger, "runqueue", 0, end, [["main;audit;scan_accounts", 0.1, thread("31", "audit")]]);
  timed(ledger, "offcpu", 0, end, [
    ["main;transfer;pthread_mutex_lock", 0.6, thread("32", "transfer", { wait: "lock" })],
    ["main;pool;wait_for_work", 1, thread("33", HOSTILE[1], { wait: "idle" })],
  ]);

  const mailer = service(HOSTILE[0]);
  timed(
    mailer,
    "cpu",
    0,
    end,
    HOSTILE.map((name) => [`main;${name}`, 0.02]),
  );
  for (let from = 0; from < end; from += 2000) {
    const blocks = (count) => Array.from({ length: count }, () => [from, 1 << 19]);
    profile(mailer, ["heap", "bytes"], from, from + 2000, [
      ["main;warm_cache;malloc", {}, blocks(300)],
      ["main;send;keep_receipt;malloc", {}, blocks(2 + from / 500)],
      ["main;retry;keep_receipt;malloc", {}, blocks(1 + Math.floor(from / 20_000))],
    ]);
  }
  return toJson();
}
