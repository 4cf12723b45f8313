// A service's working time, divided by what it went to. Idle waits are no work.

import type { Top } from "../api/types";
import { mentions, withLabel, withoutLabels } from "../lib/selector";
import type { Change } from "../state/url";

export interface Part {
  name: string;
  nanoseconds: number;
  /** Leads to its flame graph. */
  open: Change;
}

export interface Times {
  cpu: number;
  /** Of the CPU time. */
  collectionShare: number;
  runqueue: number;
  /** The part of that for which a limit on CPU time was used up. Null if it cannot be told. */
  throttled: number | null;
  /** Blocked time by the label `wait`, and the network's by `peer`. */
  waits: Top["rows"];
  peers: Top["rows"];
}

const WAIT_NAMES = new Map([
  ["lock", "Locks"],
  ["disk", "Disk"],
  ["sleep", "Sleeping"],
  ["other", "Pools, futures and pipes"],
  ["[none]", "Blocked"],
]);

const valueOf = (name: string) => (name === "[none]" ? "" : name);

/** Without the conditions that only one kind of time can meet, which would hide the others. */
export function forAllTime(where: string): string {
  return withoutLabels(where, ["state", "wait", "peer", "waiter", "lock"]);
}

/** Throttling is counted for a whole cgroup, and so is not known for a part of one. */
export function picksWholeCgroups(where: string): boolean {
  return !["pid", "tid", "thread", "role", "exe"].some((name) => mentions(where, name));
}

/** Goroutines that serve no request mostly wait for their next event. */
export const withoutBackground = (where: string): string =>
  withLabel(where, "background", "true", "!=");

/** The largest part comes first. */
export function divideTime(times: Times, where: string): Part[] {
  const part = (name: string, nanoseconds: number, open: Change): Part => ({
    name,
    nanoseconds,
    open: { view: "flame", where, search: "", ...open },
  });
  const waiting = (kind: string) => withLabel(where, "wait", valueOf(kind));
  const collecting = times.cpu * times.collectionShare;
  const parts = [
    part("Running", times.cpu - collecting, { type: "cpu" }),
    part("Garbage collection", collecting, {
      type: "cpu",
      frames: "own",
      search: "[garbage collection]",
    }),
    ...(times.throttled === null
      ? [part("Waiting for a CPU, or throttled", times.runqueue, { type: "runqueue" })]
      : [
          part("Waiting for a busy CPU", times.runqueue - times.throttled, { type: "runqueue" }),
          // What runs is what uses the limit up.
          part("Throttled by its CPU limit", times.throttled, { type: "cpu" }),
        ]),
    ...times.waits
      .filter(({ name }) => name !== "network" && name !== "idle")
      .map(({ name, self }) =>
        part(WAIT_NAMES.get(name) ?? name, self, { type: "offcpu", where: waiting(name) }),
      ),
    ...times.peers.map(({ name, self }) =>
      part(name === "[none]" ? "Network, peer unknown" : `Waiting for ${name}`, self, {
        type: "offcpu",
        where: withLabel(waiting("network"), "peer", valueOf(name)),
      }),
    ),
  ];
  return parts
    .filter(({ nanoseconds }) => nanoseconds > 0)
    .sort((left, right) => right.nanoseconds - left.nanoseconds);
}
