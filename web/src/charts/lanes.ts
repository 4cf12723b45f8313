import type { Lane } from "../api/types";
import { mix, type Palette } from "../lib/palette";

export const STATES = ["running", "runnable", "blocked"] as const;
export type ThreadState = (typeof STATES)[number];

export function stateColor(state: ThreadState, palette: Palette): string {
  if (state === "blocked") return mix(palette.neutral, palette.muted, 0.15);
  return palette.series[state === "running" ? 0 : 1] ?? "";
}

/** The share of a step spent in each state. Estimates can add up to over a step, and are then scaled. */
export function sharesOfStep(lane: Lane, at: number, stepNanoseconds: number): number[] {
  const times = STATES.map((state) => Math.max(lane[state][at] ?? 0, 0));
  const whole = Math.max(
    times.reduce((sum, time) => sum + time),
    stepNanoseconds,
  );
  return times.map((time) => time / whole);
}

export function timeIn(lane: Lane, state: ThreadState): number {
  return lane[state].reduce((sum, time) => sum + time, 0);
}
