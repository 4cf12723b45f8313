// The rows of Home's table.

import type { History } from "../api/types";
import { average, toLines } from "../charts/series";

export interface Usage {
  /** Cores, or bytes. */
  average: number;
  total: number;
  values: (number | null)[];
}

export interface Service {
  name: string;
  cpu: Usage | null;
  memory: Usage | null;
  monthlyCost: number;
}

export interface Prices {
  coreHour: number;
  gibHour: number;
}

/** What tells a service's size, best first. */
export const MEMORY_TYPES = ["rss", "heap", "inuse_space"];

const HOURS_A_MONTH = 730;

/** Takes "0.10", "0,10" and "$0.10". NaN for anything else, so that no cost follows from it. */
export function parsePrice(text: string): number {
  const [, digits] = /^\s*\$?\s*(\d+[.,]?\d*|[.,]\d+)\s*\$?\s*$/.exec(text) ?? [];
  return Number(digits?.replace(",", "."));
}

function usageByName(history: History | null): Map<string, Usage> {
  if (!history) return new Map();
  const { lines } = toLines(history);
  return new Map(
    history.series.map(({ name, points }, at) => [
      name,
      {
        average: average(history, points),
        total: points.reduce((sum, { value }) => sum + (value ?? 0), 0),
        values: lines[at]?.values ?? [],
      },
    ]),
  );
}

/** From the histories of CPU time and of memory, by service, and `others` that have neither. The costliest comes first. */
export function joinServices(
  cpu: History | null,
  memory: History | null,
  prices: Prices,
  others: Iterable<string> = [],
): Service[] {
  const [cpuOf, memoryOf] = [usageByName(cpu), usageByName(memory)];
  const services = [...new Set([...cpuOf.keys(), ...memoryOf.keys(), ...others])].map((name) => {
    const used = { cpu: cpuOf.get(name) ?? null, memory: memoryOf.get(name) ?? null };
    const cores = cpu?.unit === "nanoseconds" ? (used.cpu?.average ?? 0) / 1e9 : 0;
    const gib = (used.memory?.average ?? 0) / 2 ** 30;
    return {
      name,
      ...used,
      monthlyCost: (cores * prices.coreHour + gib * prices.gibHour) * HOURS_A_MONTH,
    };
  });
  return services.sort((left, right) => right.monthlyCost - left.monthlyCost || 0);
}
