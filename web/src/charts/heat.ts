// The heat map's geometry: seconds across, and the offset within each second upwards.

import { clamp } from "../lib/clamp";
import { type Range, SECOND } from "../lib/time";
import type { Point, Size } from "./canvas";

export interface Grid extends Size {
  /** A whole second. */
  from: number;
  seconds: number;
  rows: number;
}

const floorSecond = (time: number) => Math.floor(time / SECOND) * SECOND;

/** At most `seconds` whole seconds of the window: from `start`, around the selection, or its last. */
export function heatRange(
  window: Range,
  seconds: number,
  start: number | null,
  selection: Range | null,
): Range {
  const [first, end] = [floorSecond(window.from), floorSecond(window.to + SECOND - 1)];
  const length = Math.min(seconds * SECOND, end - first);
  const around =
    selection && selection.from - Math.max(length - (selection.to - selection.from), 0) / 2;
  const from = clamp(floorSecond(start ?? around ?? end), first, end - length);
  return { from, to: from + length };
}

/** Cells are numbered in time order. */
export function cellAt({ x, y }: Point, grid: Grid): number {
  const column = clamp(Math.floor((x / grid.width) * grid.seconds), 0, grid.seconds - 1);
  const row = clamp(Math.floor((1 - y / grid.height) * grid.rows), 0, grid.rows - 1);
  return column * grid.rows + row;
}

/** All the time from one cell to another. */
export function rangeOfCells(one: number, other: number, grid: Grid): Range {
  const time = (cell: number) => grid.from + (cell * SECOND) / grid.rows;
  return { from: time(Math.min(one, other)), to: time(Math.max(one, other) + 1) };
}

/** A cell's rectangle, on whole pixels so that no seams show. */
export function boxOf(cell: number, grid: Grid): Point & Size {
  const [column, row] = [Math.floor(cell / grid.rows), cell % grid.rows];
  const left = (at: number) => Math.round((at * grid.width) / grid.seconds);
  const top = (at: number) => Math.round(grid.height - (at * grid.height) / grid.rows);
  const [x, y] = [left(column), top(row + 1)];
  return { x, y, width: left(column + 1) - x, height: top(row) - y };
}

/** The value that gets the strongest colour. A few outliers must not wash out the rest. */
export function heatCeiling(values: readonly number[]): number {
  const busy = values.filter((value) => value > 0).sort((left, right) => left - right);
  const [typical = 1, high = 1] = [0.5, 0.999].map(
    (share) => busy[Math.floor(busy.length * share)],
  );
  // Nor may an even load be painted as if all of it were a peak.
  return Math.max(high, typical * 2.5);
}
