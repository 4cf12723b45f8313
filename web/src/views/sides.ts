// The two sides of a comparison.

import type { Catalog, Deploy, Params } from "../api/types";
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

export type Side = "base" | "new";

/** The files of a side, one for each run. The empty one is what the server itself shows. */
export function runsOf(state: State, side: Side): string[] {
  return side === "base"
    ? [state.base_file, ...state.base_extra_file]
    : [state.file, ...state.extra_file];
}

/** Runs are compared whole, so a side with several has no selection. */
export function withRuns(state: State, side: Side, [first = "", ...rest]: string[]): Change {
  // All of the state, or another file would start afresh.
  return side === "base"
    ? { ...state, base_file: first, base_extra_file: rest, base_selection: "" }
    : { ...state, file: first, extra_file: rest, selection: "", range: "" };
}

/** One run of a side. */
export function runOf({ params }: Scope, file: string): Params {
  return { ...params, file, from: "", to: "" };
}

/**
 * Two sides from files that are in the order of their age: two files, or two sets whose names
 * differ only in their last number, such as main-1 and main-2. Otherwise null.
 */
export function splitSides<T extends { name: string }>(files: readonly T[]): [T[], T[]] | null {
  const setOf = (file: T, at: number) =>
    files.length === 2 ? at : file.name.replace(/\d+(?=\D*$)/, "");
  const sets = files.map(setOf);
  if (new Set(sets).size !== 2) return null;
  const isBase = (at: number) => sets[at] === sets[0];
  return [files.filter((_, at) => isBase(at)), files.filter((_, at) => !isBase(at))];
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
    extra_file: state.base_extra_file,
    base_extra_file: state.extra_file,
    where: across ? state.base_where : state.base_where || state.where,
    base_where: across || state.base_where ? state.where || "{}" : "",
    selection: state.base_selection,
    base_selection: state.selection,
  };
}
