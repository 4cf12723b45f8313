// Times are milliseconds since the Unix epoch, and ranges are half-open.

export interface Range {
  from: number;
  to: number;
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };

// Each divides the next rollup of the store, so that long ranges are served from rollups.
const STEPS = [
  ...[10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 6, 12].map((count) => count * HOUR),
];

/** Between the labels of a time axis. */
export const TICK_STEPS = [
  1,
  2,
  5,
  ...STEPS,
  ...[1, 2, 5, 10, 30, 90, 365].map((count) => count * DAY),
];

export function parseDuration(text: string): number | null {
  const [, count, unit] = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/.exec(text) ?? [];
  const size = UNITS[unit ?? ""];
  return size === undefined ? null : Number(count) * size;
}

export function toIso(time: number): string {
  return new Date(time).toISOString();
}

export function encodeRange(range: Range | null): string {
  return range ? `${toIso(range.from)}_${toIso(range.to)}` : "";
}

export function decodeRange(text: string): Range | null {
  const [from = NaN, to = NaN] = text.split("_").map(Date.parse);
  return from < to ? { from, to } : null;
}

/** The server's times are finer than a millisecond, so the end is rounded up. */
export function parseRange(from: string, to: string): Range {
  return { from: Date.parse(from), to: Date.parse(to) + (/\.\d{4}/.test(to) ? 1 : 0) };
}

/** Two of the server's times as the URL has them. Empty without both. */
export function encodeSpan(from?: string, to?: string): string {
  return from && to ? encodeRange(parseRange(from, to)) : "";
}

export function rangeParams({ from, to }: Range): { from: string; to: string } {
  return { from: toIso(from), to: toIso(to) };
}

/** A round step that cuts the range into about `points` blocks at most. */
export function chooseStep({ from, to }: Range, points: number, least = 0): number {
  const wanted = Math.max((to - from) / points, least);
  return STEPS.find((step) => step >= wanted) ?? Math.ceil(wanted / DAY) * DAY;
}

const pad = (number: number, digits = 2) => String(number).padStart(digits, "0");

export function formatClock(time: number, withMilliseconds = false): string {
  const date = new Date(time);
  const clock = [date.getHours(), date.getMinutes(), date.getSeconds()].map((part) => pad(part));
  return clock.join(":") + (withMilliseconds ? `.${pad(date.getMilliseconds(), 3)}` : "");
}

export function formatDay(time: number): string {
  return new Date(time).toLocaleDateString("en-US", { month: "short", day: "numeric" });
}

export function formatRange({ from, to }: Range): string {
  const fine = to - from < 5 * SECOND;
  const endDay = formatDay(to) === formatDay(from) ? "" : `${formatDay(to)} `;
  return `${formatDay(from)} ${formatClock(from, fine)} – ${endDay}${formatClock(to, fine)}`;
}

/** As an input of type datetime-local wants it. */
export function toLocalInput(time: number): string {
  return toIso(time - new Date(time).getTimezoneOffset() * MINUTE).slice(0, 19);
}
