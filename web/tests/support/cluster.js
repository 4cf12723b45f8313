// Two minutes of a node on which `api` runs in two namespaces, and outside Kubernetes too.

import assert from "node:assert/strict";
import { encodeBatch } from "./batch.js";

const [CPU, RUNQUEUE, THROTTLED, MACHINE] = [
  "cpu",
  "runqueue",
  "__throttled_time",
  "__machine_time",
].map((name) => [name, "nanoseconds"]);
const RSS = ["rss", "bytes", true];
const CPU_REQUEST = ["__cpu_request", "millicores", true];
const MEMORY_REQUEST = ["__memory_request", "bytes", true];
const BATCH = 5000;
const CORE = BATCH * 1e6;
const GIB = 2 ** 30;

const node = { host: "node-1", source: "capture" };
const pod = (namespace, workload, name = workload) => ({
  ...node,
  namespace,
  workload,
  service_name: name,
});
const [prod, staging] = [pod("prod", "api"), pod("staging", "api")];
const ROWS = [
  [MACHINE, node, 8 * CORE],
  [CPU, prod, 0.5 * CORE],
  [RSS, prod, GIB],
  [RSS, pod("prod", "api", "pause"), 1024],
  [RUNQUEUE, prod, 0.5 * CORE],
  [THROTTLED, { ...prod, cpu_limit: "2" }, 0.4 * CORE],
  [CPU_REQUEST, prod, 2000],
  [MEMORY_REQUEST, prod, 4 * GIB],
  [CPU, pod("prod", "worker", "billing"), 1.5 * CORE],
  [CPU_REQUEST, pod("prod", "worker", "billing"), 1000],
  [CPU_REQUEST, pod("prod", "standby"), 1000],
  [CPU, staging, 0.25 * CORE],
  [RUNQUEUE, staging, 0.25 * CORE],
  [CPU, { ...node, service_name: "api" }, 0.125 * CORE],
];

export async function sendCluster(url) {
  const end = Math.floor(Date.now() / 60_000) * 60_000;
  for (let from = end - 120_000; from < end; from += BATCH) {
    const body = encodeBatch(from, from + BATCH, ROWS);
    const answer = await fetch(`${url}/api/v1/batches`, { method: "POST", body });
    assert(answer.ok, await answer.text());
  }
}
