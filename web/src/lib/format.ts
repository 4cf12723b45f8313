// Numbers as people read them.

import type { Estimate } from "../api/types";

type Steps = readonly (readonly [size: number, suffix: string])[];

const TIME: Steps = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
/** In seconds: a unit, and the next smaller one. */
const LONG_TIME = [
  [86400, "d", 3600, "h"],
  [3600, "h", 60, "m"],
  [60, "m", 1, "s"],
] as const;
const BYTES: Steps = [
  [2 ** 50, " PiB"],
  [2 ** 40, " TiB"],
  [2 ** 30, " GiB"],
  [2 ** 20, " MiB"],
  [2 ** 10, " KiB"],
  [1, " B"],
];
const COUNT: Steps = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
  [1, ""],
];
const NANOSECONDS = new Map([
  ["nanoseconds", 1],
  ["microseconds", 1e3],
  ["milliseconds", 1e6],
  ["seconds", 1e9],
]);
const MINUS = "−";

function threeDigits(value: number): string {
  return String(value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));
}

function scaled(value: number, steps: Steps): string {
  if (value === 0) return "0";
  const size = Math.abs(value);
  const [step, suffix] = steps.find(([least]) => size >= least * 0.9995) ?? steps.at(-1) ?? [1, ""];
  return (value < 0 ? MINUS : "") + threeDigits(size / step) + suffix;
}

/** As the server writes them in findings: "300ms", and from a minute up "4m13s". */
function formatDuration(nanoseconds: number): string {
  const seconds = Math.abs(nanoseconds) / 1e9;
  const long = LONG_TIME.find(([size]) => seconds >= size * 0.9995);
  if (!long) return scaled(nanoseconds, TIME);
  const [size, name, smaller, smallerName] = long;
  const parts = Math.round(seconds / smaller);
  const [whole, rest] = [Math.floor((parts * smaller) / size), parts % (size / smaller)];
  return `${nanoseconds < 0 ? MINUS : ""}${whole}${name}${rest === 0 ? "" : `${rest}${smallerName}`}`;
}

export function formatValue(value: number, unit: string): string {
  const nanoseconds = NANOSECONDS.get(unit);
  if (nanoseconds !== undefined) return formatDuration(value * nanoseconds);
  return scaled(value, unit === "bytes" ? BYTES : COUNT);
}

export function formatSigned(value: number, unit: string): string {
  return (value > 0 ? "+" : "") + formatValue(value, unit);
}

export function formatCount(count: number, noun?: string): string {
  const digits = count.toLocaleString("en-US");
  return noun === undefined ? digits : `${digits} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatShare(share: number): string {
  if (share === 0) return "0%";
  if (share === 1) return "100%";
  if (share < 0) return MINUS + formatShare(-share);
  if (share < 0.0001) return "<0.01%";
  // "100%" must mean all.
  if (share > 0.9995 && share < 1) return ">99.9%";
  return `${(share * 100).toFixed(share < 0.01 ? 2 : 1)}%`;
}

export function formatChange(change: number, asTimes = change >= 1): string {
  if (asTimes) return `${threeDigits(change + 1)}×`;
  return (change > 0 ? "+" : "") + formatShare(change);
}

/** Empty where the data gives no interval. */
export function formatInterval({ low, high }: Estimate, format = formatShare): string {
  return low === null || high === null ? "" : `${format(low)} to ${format(high)}`;
}

/** Both ends read as the change itself does. */
export function formatChangeInterval(change: Estimate): string {
  return formatInterval(change, (end) => formatChange(end, change.value >= 1));
}

export function formatMoney(amount: number): string {
  return amount >= 100 ? formatCount(Math.round(amount)) : amount.toFixed(2);
}

/** What an amount per second is called: CPU time per second is cores. */
export function formatRate(perSecond: number, type: string, unit: string): string {
  const nanoseconds = NANOSECONDS.get(unit);
  if (nanoseconds === undefined) return perSecond === 0 ? "0" : `${formatValue(perSecond, unit)}/s`;
  const busy = (perSecond * nanoseconds) / 1e9;
  if (busy === 0) return "0";
  const number = busy < 0.001 ? "<0.001" : threeDigits(Number(busy.toFixed(3)));
  return `${number} ${type === "cpu" ? "core" : "thread"}${number === "1" ? "" : "s"}`;
}

/** Shortens in the middle, since both a name's start and its end tell it from others. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = Math.ceil((length - 1) / 2);
  return `${text.slice(0, head)}…${text.slice(text.length - (length - 1 - head))}`;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

const TYPE_TITLES = new Map([
  ["cpu", "CPU"],
  ["offcpu", "Blocked"],
  ["runqueue", "Waiting for a CPU"],
  ["wall", "Wall time"],
  ["lock", "Waiting for locks"],
  ["lock_blame", "Waiting for locks"],
  ["disk", "Disk traffic"],
  ["alloc", "Allocation"],
  ["heap", "Live heap"],
  ["rss", "Resident memory"],
  ["live_heap", "Heap in use after collection"],
  ["tasks", "Goroutines, tasks and virtual threads"],
  ["faults", "Page faults"],
]);

/** What a chart of the type is called. */
export function typeTitle(type: string): string {
  return TYPE_TITLES.get(type) ?? type;
}
