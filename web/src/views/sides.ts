// The two sides of a comparison.

import type { Deploy } from "../api/types";
import { encodeRange, encodeSpan, type Range } from "../lib/time";
import type { Change, State } from "../state/url";

export function hasBase({ base_file, base_where, base_selection }: State): boolean {
  return base_file !== "" || base_where !== "" || base_selection !== "";
}

/** What ran after a deploy against what ran before it. */
export function acrossDeploy(deploy: Deploy): Change {
  return {
    base_file: "",
    base_where: deploy.base_where,
    where: deploy.where,
    base_selection: encodeSpan(deploy.base_from, deploy.base_to),
    selection: encodeSpan(deploy.from, deploy.to),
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
