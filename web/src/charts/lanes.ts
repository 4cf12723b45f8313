import type { Lane } from "../api/types";
import { mix, type Palette } from "../lib/palette";

export const STATES = ["running", "runnable", "blocked", "idle"] as const;
export type ThreadState = (typeof STATES)[number];

export const STATE_NAMES: Record<ThreadState, string> = {
  running: "Running",
  runnable: "Waiting for a CPU",
  blocked: "Blocked",
  idle: "Idle",
};

export function isThreadState(name: string): name is ThreadState {
  return STATES.some((state) => state === name);
}

export function stateColor(state: ThreadState, palette: Palette): string {
  if (state === "idle") return mix(palette.neutral, palette.muted, 0.25);
  return palette.series[{ running: 0, runnable: 1, blocked: 3 }[state]] ?? "";
}

/**
 * For each step, the share spent in each state. A sampled wait stands for others too, so what does
 * not fit in its step runs on into the next ones.
 */
export function sharesByStep(lane: Lane, stepNanoseconds: number): number[][] {
  const left = { running: 0, runnable: 0, blocked: 0, idle: 0 };
  return lane.running.map((_, at) => {
    let room = stepNanoseconds;
    // Running time comes in ticks, so its excess is only noise.
    left.running = 0;
    return STATES.map((state) => {
      // The server's `blocked` includes the idle time.
      const resting = state === "blocked" ? (lane.idle[at] ?? 0) : 0;
      left[state] += Math.max((lane[state][at] ?? 0) - resting, 0);
      const time = Math.min(left[state], room);
      left[state] -= time;
      room -= time;
      return time / stepNanoseconds;
    });
  });
}

/** The state that takes most of these steps, but none if one of `shown` has any part in them. */
export function stateToShow(
  steps: readonly number[][],
  shown: readonly ThreadState[],
): ThreadState | null {
  const time = (state: ThreadState) =>
    steps.reduce((sum, shares) => sum + (shares[STATES.indexOf(state)] ?? 0), 0);
  if (shown.some((state) => time(state) > 0)) return null;
  return (
    STATES.filter((state) => time(state) > 0).sort((left, right) => time(right) - time(left))[0] ??
    null
  );
}

export function timeIn(lane: Lane, state: ThreadState): number {
  return lane[state].reduce((sum, time) => sum + time, 0);
}
