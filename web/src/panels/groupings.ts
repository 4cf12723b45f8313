// What the rows of a table can be.

import type { Options } from "../components/controls";
import type { Labels } from "../lib/selector";
import { hasIdleWaits } from "../state/scope";

const GROUPINGS = [
  ["function", "Function"],
  ["line", "Line"],
  ["caller", "Own function"],
  ["file", "File"],
  ["library", "Library"],
] as const;

/** Offered where the samples have the label. */
const LABEL_GROUPINGS = [
  ["wait", "Kind of wait", hasIdleWaits],
  ["peer", "Peer", hasIdleWaits],
  ["waiter", "Waiter", hasIdleWaits],
  ["class", "Class", (type: string) => type.startsWith("alloc")],
  ["role", "Role", () => true],
] as const;

export function groupingsOf(type: string, labels: Labels | undefined): Options {
  const offered = LABEL_GROUPINGS.filter(([name, , suits]) => labels?.has(name) && suits(type));
  return [...GROUPINGS, ...offered.map(([name, title]) => [`label:${name}`, title] as const)];
}
