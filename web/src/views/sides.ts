// The two sides of a comparison.

import type { Version } from "../charts/series";
import { withLabel } from "../lib/selector";
import { encodeRange, type Range } from "../lib/time";
import type { Change, State } from "../state/url";

export function hasBase({ base_file, base_where, base_selection }: State): boolean {
  return base_file !== "" || base_where !== "" || base_selection !== "";
}

/** The newest version against the one before it. Null with fewer than two. */
export function lastDeploy(
  where: string,
  label: string,
  versions: readonly Version[],
): Change | null {
  const [before, after] = versions.slice(-2);
  if (!before || !after) return null;
  return {
    base_file: "",
    base_where: withLabel(where, label, before.name),
    where: withLabel(where, label, after.name),
    base_selection: "",
    selection: "",
  };
}

/** The selection against the time just before it, or else the window's halves. */
export function beforeAndAfter(window: Range, selection: Range | null): Change {
  const middle = Math.round((window.from + window.to) / 2);
  const after =
    selection && selection.from > window.from ? selection : { from: middle, to: window.to };
  const before = { from: Math.max(window.from, 2 * after.from - after.to), to: after.from };
  return {
    base_file: "",
    base_where: "",
    base_selection: encodeRange(before),
    selection: encodeRange(after),
  };
}

export function swapSides(state: State): Change {
  const across = state.base_file !== "";
  return {
    file: across ? state.base_file : state.file,
    base_file: across ? state.file : "",
    where: across ? state.base_where : state.base_where || state.where,
    base_where: across || state.base_where ? state.where || "{}" : "",
    selection: state.base_selection,
    base_selection: state.selection,
  };
}
