// Three minutes of services in several languages, with frames named as their SDKs name them.

import { recorder } from "./otlp.js";

const END = 180_000;
const RESTART = 120_000;
const MIB = 2 ** 20;

const python = (...frames) => frames.map((frame) => frame.replace(" ", ":-1 - ")).join(";");
const served = (...frames) => python("gunicorn/sync.py handle", "flask/app.py wsgi_app", ...frames);

export const PRICE = python("shop.py price");
export const LOAD = python("shop.py load");
export const WSGI = python("flask/app.py wsgi_app");

export function shop() {
  const { profile, timed, toJson } = recorder();
  const service = (name, pid, more) => ({ "service.name": name, host: "web-1", pid, ...more });

  timed(service("shop", "1"), "cpu", 0, END, [
    [served("shop.py price", "json/encoder.py encode"), 0.2],
    [served("werkzeug/routing.py match"), 0.1],
  ]);
  const network = (peer, more) => ({ wait: "network", peer, ...more });
  timed(service("shop", "1"), "offcpu", 0, END, [
    [served("shop.py load", "socket.py readinto"), 0.2, network("10.0.0.7:5432")],
    [
      served("shop.py notify", "socket.py readinto"),
      0.05,
      network("10.0.0.8:25", { waiter: "task" }),
    ],
  ]);

  timed(service("orders", "2"), "cpu", 0, END, [
    ["runtime.main;main.export", 0.3],
    ["runtime.gcBgMarkWorker;runtime.gcDrain", 0.2],
  ]);
  timed(service("orders", "2"), "alloc", 0, END, [["main.export;runtime.mallocgc", 0.1]]);

  for (const [pid, role] of [
    ["3", "backend"],
    ["4", "checkpointer"],
  ])
    timed(service("postgres", pid, { role }), "cpu", 0, END, [["main;ServerLoop", 0.05]]);

  const steps = ["fetch", "render", "sign", "send_mail", "archive", "write_log"];
  // It leaks a MiB a second until its restart, and then no more.
  for (const [pid, from, to, leak] of [
    ["5", 0, RESTART, 1],
    ["6", RESTART, END, 0],
  ]) {
    timed(
      service("mailer", pid),
      "cpu",
      from,
      to,
      steps.map((name) => [`main;${name}`, 0.05]),
    );
    for (let at = from; at < to; at += 2000) {
      const size = (50 + (leak * at) / 1000) * MIB;
      const labels = service("mailer", pid, { backing: "anon" });
      profile(labels, ["rss", "bytes"], at, at + 2000, [["", {}, [[at, size]]]]);
    }
  }
  return toJson();
}
