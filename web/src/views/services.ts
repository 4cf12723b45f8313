// The rows of Home's table.

import type { History, HistoryPoint } from "../api/types";
import { average, toLines } from "../charts/series";
import { NAMESPACE, parseSelector, SERVICE, withLabel, WORKLOAD } from "../lib/selector";

/** In the unit of a Usage's average. */
interface Request {
  amount: number;
  used: number;
  /** What one workload uses beyond its request does not make up for another's. */
  idle: number;
}

export interface Usage {
  /** Nanoseconds a second, or bytes. */
  average: number;
  total: number;
  values: (number | null)[];
  request: Request | null;
}

/** A namespace, a workload in one, or a service. */
export interface Service {
  name: string;
  namespace: string;
  workload: string;
  /** The names of the services that run in it. A namespace has members in their place. */
  services: string[];
  members: Service[];
  cpu: Usage | null;
  memory: Usage | null;
  monthlyCost: number;
  /** Of what is requested and not used. Null without a request. */
  idleCost: number | null;
}

/** Each is split by ROW_LABELS. */
export type Histories = Record<"cpu" | "memory" | "cpuRequests" | "memoryRequests", History | null>;

export const ROW_LABELS = [NAMESPACE, WORKLOAD, SERVICE].join(",");

export interface Prices {
  coreHour: number;
  gibHour: number;
}

/** What tells a service's size, best first. */
export const MEMORY_TYPES = ["rss", "heap", "inuse_space"];

const HOURS_A_MONTH = 730;
/** Every pod has this program, which does nothing. */
const SANDBOX = "pause";

const sum = (numbers: readonly number[]) => numbers.reduce((total, each) => total + each, 0);

/** Takes "0.10", "0,10" and "$0.10". NaN for anything else, so that no cost follows from it. */
export function parsePrice(text: string): number {
  const [, digits] = /^\s*\$?\s*(\d+[.,]?\d*|[.,]\d+)\s*\$?\s*$/.exec(text) ?? [];
  return Number(digits?.replace(",", "."));
}

/** "[other]" has no values, and stands for the smallest of very many. */
function placeOf({ name, values = [] }: History["series"][number]) {
  const [namespace = "", workload = "", service = name] = values;
  return { namespace, workload: namespace && workload, service: service || "[none]" };
}

const keyOf = ({ namespace, workload, service }: ReturnType<typeof placeOf>) =>
  JSON.stringify([namespace, workload, workload ? "" : service]);

const OTHERS = keyOf({ namespace: "", workload: "", service: "[other]" });

/** Each row's series, summed. */
function pointsByRow(history: History | null): Map<string, HistoryPoint[]> {
  const rows = new Map<string, HistoryPoint[][]>();
  for (const series of history?.series ?? []) {
    const key = keyOf(placeOf(series));
    rows.set(key, [...(rows.get(key) ?? []), series.points]);
  }
  return new Map([...rows].map(([key, all]) => [key, addPoints(all)]));
}

function addPoints([first = [], ...rest]: readonly HistoryPoint[][]): HistoryPoint[] {
  return first.map((point, at) => ({
    ...point,
    value:
      point.value === null ? null : point.value + sum(rest.map((each) => each[at]?.value ?? 0)),
  }));
}

/** Gives the use of some rows together, or null if they have neither samples nor a request. */
function meter(use: History | null, requests: History | null) {
  const [usedBy, requestedBy] = [pointsByRow(use), pointsByRow(requests)];
  const isCut = use?.series.some(({ values }) => values?.length === 0);
  const scale = requests?.unit === "millicores" ? 1e6 : 1;

  // Only the steps with a request count, since an older agent sent none.
  function requestOf(key: string): Request[] {
    const asked = requestedBy.get(key);
    if (!use || !requests || !asked || key === OTHERS || (isCut && !usedBy.has(key))) return [];
    const held = new Set(asked.filter(({ value }) => value).map(({ time }) => time));
    const used = usedBy.get(key)?.filter(({ time }) => held.has(time)) ?? [];
    const whole = integral(requests, asked) * scale;
    const amount = average(requests, asked) * scale;
    if (!(whole > 0)) return [];
    const share = integral(use, used) / whole;
    return [{ amount, used: share * amount, idle: Math.max(0, 1 - share) * amount }];
  }

  return (keys: readonly string[]): Usage | null => {
    const points = addPoints(
      keys.map((key) => usedBy.get(key)).filter((each) => each !== undefined),
    );
    const parts = keys.flatMap(requestOf);
    if (!use || (points.length === 0 && parts.length === 0)) return null;
    const added = (field: keyof Request) => sum(parts.map((part) => part[field]));
    return {
      average: average(use, points),
      total: sum(points.map(({ value }) => value ?? 0)),
      values: toLines({ ...use, series: [{ name: "", points }] }).lines[0]?.values ?? [],
      request:
        parts.length > 0
          ? { amount: added("amount"), used: added("used"), idle: added("idle") }
          : null,
    };
  };
}

function integral({ gauge }: History, points: readonly HistoryPoint[]): number {
  return sum(points.map(({ value, seconds }) => (value ?? 0) * (gauge ? seconds : 1)));
}

/**
 * A row for each namespace, with its workloads, and for each service outside one. `others` are
 * services that are in none of the histories. The costliest comes first.
 */
export function joinServices(
  histories: Histories,
  prices: Prices,
  others: Iterable<string> = [],
): Service[] {
  const { cpu, memory, cpuRequests, memoryRequests } = histories;
  const [cpuOf, memoryOf] = [meter(cpu, cpuRequests), meter(memory, memoryRequests)];
  const costOf = (load = 0, bytes = 0) =>
    ((cpu?.unit === "nanoseconds" ? load / 1e9 : 0) * prices.coreHour +
      (bytes / 2 ** 30) * prices.gibHour) *
    HOURS_A_MONTH;
  const measure = (keys: readonly string[]) => {
    const [load, size] = [cpuOf(keys), memoryOf(keys)];
    const idleCost =
      (load?.request ?? size?.request) ? costOf(load?.request?.idle, size?.request?.idle) : null;
    return { cpu: load, memory: size, monthlyCost: costOf(load?.average, size?.average), idleCost };
  };

  const places = [cpu, memory, cpuRequests, memoryRequests].flatMap(
    (each) => each?.series.map(placeOf) ?? [],
  );
  const seen = new Set(places.map(({ service }) => service));
  for (const service of others)
    if (!seen.has(service)) places.push({ namespace: "", workload: "", service });

  const namespaces = new Map<string, Map<string, Service>>();
  for (const place of places) {
    const { namespace, workload, service } = place;
    const key = keyOf(place);
    const rows = namespaces.get(namespace) ?? new Map<string, Service>();
    const row = rows.get(key) ?? {
      name: workload || service,
      namespace,
      workload,
      services: [],
      members: [],
      ...measure([key]),
    };
    if (!row.services.includes(service) && !(workload && service === SANDBOX))
      row.services.push(service);
    namespaces.set(namespace, rows.set(key, row));
  }
  return [...namespaces]
    .flatMap(([namespace, rows]) => {
      const members = [...rows.values()];
      if (namespace === "") return members;
      return {
        name: namespace,
        namespace,
        workload: "",
        services: [],
        members,
        ...measure([...rows.keys()]),
      };
    })
    .sort((left, right) => right.monthlyCost - left.monthlyCost || 0);
}

/** Narrows `where` to one of the table's `rows`, or to one of their members. */
export function selectorOf(row: Service, rows: readonly Service[], where: string): string {
  if (row.name === "[other]") return where;
  const [service, second] = row.services;
  const hasNamesake = rows.some(({ members }) =>
    members.some(({ services }) => services.includes(row.name)),
  );
  let narrow = row.namespace || hasNamesake ? withLabel(where, NAMESPACE, row.namespace) : where;
  if (row.workload) narrow = withLabel(narrow, WORKLOAD, row.workload);
  if (service === undefined || second !== undefined) return narrow;
  return withLabel(narrow, SERVICE, service === "[none]" ? "" : service);
}

/** A request is a whole pod's, so it says nothing beside the use of a part of one. */
export function picksWholePods(where: string): boolean {
  const ofPods = [NAMESPACE, WORKLOAD, SERVICE, "pod", "node", "host"];
  // Requests lack the labels of processes, and so pass only a negative condition on one.
  return (
    parseSelector(where)?.every(
      ({ name, op, value }) => ofPods.includes(name) || (op.startsWith("=") && value !== ""),
    ) ?? false
  );
}
