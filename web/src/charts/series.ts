// A history as the lines of a chart.

import type { History, HistoryPoint } from "../api/types";
import { formatRate, formatValue } from "../lib/format";
import type { Range } from "../lib/time";

export interface Line {
  name: string;
  /** A gauge's level, or else an amount per second. Null where nothing was collected. */
  values: (number | null)[];
}

export interface Lines {
  /** The start of each step. */
  times: number[];
  step: number;
  lines: Line[];
  format: (value: number) => string;
}

/** A step that was only just begun would give a wild rate. */
const MIN_COVERAGE = 0.25;

export function toLines(history: History): Lines {
  const { gauge, type, unit, step_seconds: step } = history;
  const first = history.series[0]?.points ?? [];
  const longest = first.reduce((most, point) => Math.max(most, point.seconds), 0);
  const level = ({ value, seconds }: HistoryPoint) => {
    if (value === null || seconds === 0) return null;
    return gauge ? value : value / Math.max(seconds, longest * MIN_COVERAGE);
  };
  return {
    times: first.map((point) => Date.parse(point.time)),
    step: step * 1000,
    lines: history.series.map(({ name, points }) => ({ name, values: points.map(level) })),
    format: (value) => (gauge ? formatValue(value, unit) : formatRate(value, type, unit)),
  };
}

/** Each line raised by those before it. */
export function stack(lines: readonly Line[]): (number | null)[][] {
  let below: (number | null)[] = [];
  return lines.map(({ values }) => {
    below = values.map((value, at) => (value === null ? null : value + (below[at] ?? 0)));
    return below;
  });
}

/** Over the whole history: a gauge's mean level, or the mean amount per second. */
export function average({ gauge }: History, points: readonly HistoryPoint[]): number {
  // A gauge is not taken for zero where nothing was observed.
  const counted = gauge ? points.filter(({ value }) => value !== null) : points;
  const seconds = counted.reduce((sum, point) => sum + point.seconds, 0);
  const total = counted.reduce(
    (sum, point) => sum + (point.value ?? 0) * (gauge ? point.seconds : 1),
    0,
  );
  return seconds > 0 ? total / seconds : 0;
}

export interface Version extends Range {
  name: string;
}

/** When each value of a label was first and last seen, oldest first. */
export function versionsOf(history: History): Version[] {
  const versions = history.series.flatMap(({ name, points }) => {
    const seen = points.filter((point) => point.value).map((point) => Date.parse(point.time));
    const [from, last] = [seen[0], seen.at(-1)];
    if (from === undefined || last === undefined || /^\[(none|other)\]$/.test(name)) return [];
    return [{ name, from, to: last + history.step_seconds * 1000 }];
  });
  return versions.sort((left, right) => left.from - right.from || left.to - right.to);
}

/** An event on a timeline. */
export interface Mark {
  name: string;
  time: number;
}

/** A mark for each step in which anything was counted. */
export function marksOf(history: History, name: string): Mark[] {
  const points = history.series.flatMap((series) => series.points.filter(({ value }) => value));
  return points.map(({ time }) => ({ name, time: Date.parse(time) }));
}

/** Marks too close to be told apart keep only the first one's name. */
export function spaceMarks(marks: readonly Mark[], gap: number): Mark[] {
  let named = -Infinity;
  return [...marks]
    .sort((left, right) => left.time - right.time)
    .map(({ name, time }) => {
      if (time - named < gap) return { name: "", time };
      named = time;
      return { name, time };
    });
}

/** Whether all samples were booked at one moment, as in a single pprof file. */
export function isOneMoment(history: History): boolean {
  const busy = history.series.flatMap(({ points }) => points.filter((point) => point.value));
  return new Set(busy.map((point) => point.time)).size === 1;
}

/** The top of an axis whose half is round too. Bytes are round in powers of two. */
export function roundTop(most: number, binary: boolean): number {
  if (!(most > 0)) return 1;
  if (binary) {
    const power = 2 ** Math.floor(Math.log2(most));
    return power * ([1, 1.25, 1.5].find((factor) => power * factor >= most) ?? 2);
  }
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((factor) => power * factor >= most) ?? 10);
}
