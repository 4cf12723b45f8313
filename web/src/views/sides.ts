// The two sides of a comparison.

import type { Catalog, Deploy } from "../api/types";
import { VERSION_LABELS, withoutLabels } from "../lib/selector";
import { encodeRange, encodeSpan, type Range } from "../lib/time";
import { hasColumns, resolveScope, type Scope } from "../state/scope";
import type { Change, State } from "../state/url";

export function hasBase({ base_file, base_where, base_selection }: State): boolean {
  return base_file !== "" || base_where !== "" || base_selection !== "";
}

export function comparesColumns({ view, state, catalog }: Scope): boolean {
  return view === "compare" && !hasBase(state) && hasColumns(catalog);
}

/** One column of a file that has two. */
export function columnOf({ state, catalog, origin }: Scope, type: "before" | "after"): Scope {
  return resolveScope({ ...state, type }, catalog, String(origin.snapshot));
}

/** The base's samples. `catalog` is that of its file, if it has one. */
export function baseOf({ state, type, origin }: Scope, catalog: Catalog): Scope {
  const own = state.base_file
    ? { file: state.base_file, range: "", where: state.base_where }
    : { where: state.base_where || state.where };
  const base = { ...state, ...own, type: type.name, selection: state.base_selection };
  return resolveScope(base, catalog, String(origin.snapshot));
}

/** Back to the choice of what to compare. */
export function startOver({ where }: State): Change {
  const sides = { base_file: "", base_where: "", base_selection: "", selection: "" };
  return { ...sides, where: withoutLabels(where, VERSION_LABELS), function: "", zoom: "" };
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
    // Another file would otherwise start afresh.
    ...state,
    range: across ? "" : state.range,
    file: across ? state.base_file : state.file,
    base_file: across ? state.file : "",
    where: across ? state.base_where : state.base_where || state.where,
    base_where: across || state.base_where ? state.where || "{}" : "",
    selection: state.base_selection,
    base_selection: state.selection,
  };
}
