// Selecting time on a chart. Positions are shares of the window's width.

import { clamp } from "../lib/clamp";
import type { Range } from "../lib/time";

export function timeAt(window: Range, position: number): number {
  return window.from + (window.to - window.from) * clamp(position, 0, 1);
}

export function positionOf(window: Range, time: number): number {
  return clamp((time - window.from) / (window.to - window.from), 0, 1);
}

/** The whole steps that a drag touches, so that what is selected is what was seen. */
export function brush(window: Range, step: number, start: number, end: number): Range {
  const from = Math.floor(timeAt(window, Math.min(start, end)) / step) * step;
  const to = Math.ceil(timeAt(window, Math.max(start, end)) / step) * step;
  return { from, to: Math.max(to, from + step) };
}

/** An arrow key moves the selection by `by`, or with `resize` only its end. */
export function nudge(window: Range, selection: Range | null, by: number, resize: boolean): Range {
  const step = Math.abs(by);
  if (!selection) {
    return by > 0
      ? { from: window.from, to: window.from + step }
      : { from: window.to - step, to: window.to };
  }
  const { from, to } = selection;
  if (resize) return { from, to: Math.max(Math.min(to + by, window.to), from + step) };
  const shift = clamp(by, Math.min(window.from - from, 0), Math.max(window.to - to, 0));
  return { from: from + shift, to: to + shift };
}
