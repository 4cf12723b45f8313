// Which samples the page is about: the URL's state, resolved against what the source holds.

import type { Catalog, Params, ProfileType } from "../api/types";
import { mentions, withLabel } from "../lib/selector";
import {
  decodeRange,
  HOUR,
  parseDuration,
  parseRange,
  type Range,
  rangeParams,
  SECOND,
} from "../lib/time";
import { filterKeys, type State, type View } from "./url";

export interface Scope {
  state: State;
  catalog: Catalog;
  view: View;
  type: ProfileType;
  /** What the timeline spans. */
  window: Range;
  /** The selection if there is one, else the window. */
  range: Range;
  /** False for a file that does not say when its samples were taken. */
  timed: boolean;
  /** Names the source and the moment, so that all panels show the same samples. */
  origin: Params;
  /** Selects the samples within `range`. */
  params: Params;
}

/** The types that a view can show, best first. The others show any. */
const TYPES_OF_VIEW: Partial<Record<View, readonly string[]>> = {
  threads: ["cpu", "wall", "offcpu", "runqueue"],
  locks: ["lock", "lock_blame"],
  memory: ["heap", "heap_objects", "inuse_space", "inuse_objects", "rss", "live_heap", "tasks"],
};

export function isFiltered({ focus, ignore }: State): boolean {
  return focus.length > 0 || ignore !== "";
}

export function hasType(catalog: Catalog, name: string): boolean {
  return [...catalog.types, ...catalog.measures].some((type) => type.name === name);
}

/** Folded text with two columns holds both sides of a comparison. */
export function hasColumns(catalog: Catalog): boolean {
  return !catalog.live && hasType(catalog, "before") && hasType(catalog, "after");
}

/** These views choose their own types, and show no stacks. */
export function isOverview(view: View): boolean {
  return view === "home" || view === "service";
}

export function typesOf(view: View, catalog: Catalog): ProfileType[] {
  const wanted = TYPES_OF_VIEW[view];
  if (wanted) return wanted.flatMap((name) => catalog.types.filter((type) => type.name === name));
  // A snapshot of the heap has no moment within a second.
  if (view === "heatmap") return catalog.types.filter((type) => !type.gauge);
  const stacked = catalog.types.filter((type) => hasStacks(type.name));
  return stacked.length > 0 ? stacked : catalog.types;
}

export function hasStacks(type: string): boolean {
  return type !== "rss" && type !== "live_heap";
}

export function hasIdleWaits(type: string): boolean {
  return type === "offcpu" || type === "wall";
}

/** Idle threads would fill a profile of waits, so they are left out until asked for. */
export function selectorFor(type: string, where: string, idle: boolean): string {
  const hide = hasIdleWaits(type) && !idle && !mentions(where, "wait");
  return hide ? withLabel(where, "wait", "idle", "!=") : where;
}

/** A push may reach a little past the moment at which it arrives. */
const CLOCK_SLACK = 15 * SECOND;

/** A length such as "1h" counts back from the newest sample. */
export function resolveWindow(text: string, catalog: Catalog): Range {
  const now = Date.parse(catalog.now);
  const data = parseRange(catalog.from ?? catalog.now, catalog.to ?? catalog.now);
  const fixed = decodeRange(text);
  if (fixed) return fixed;
  const length = text === "" && catalog.live ? HOUR : parseDuration(text);
  if (length === null) return data;
  // One sender with a wrong clock must not push the window into the future.
  const to = data.from < now && data.to > now + CLOCK_SLACK ? now : data.to;
  return { from: Math.max(data.from, to - length), to };
}

/** A graph that is being read must hold still, so only Home refreshes without being asked. */
export function isLive({ state, catalog, view }: Scope): boolean {
  if (state.live !== "") return state.live === "1";
  return catalog.live && view === "home" && state.selection === "" && !decodeRange(state.range);
}

export function resolveScope(state: State, catalog: Catalog, snapshot: string): Scope {
  const view = state.view || (catalog.live ? "home" : hasColumns(catalog) ? "compare" : "flame");
  const types = typesOf(view, catalog);
  const named = (wanted: string) => types.find(({ name }) => name === wanted);
  const chosen = isOverview(view) ? undefined : named(state.type);
  // Of a host's processes, only some have a heap that can be seen.
  const usual = named(view === "memory" && catalog.live ? "rss" : "cpu");
  const type = chosen ?? usual ?? types[0] ?? { name: "", unit: "count", gauge: false };
  const window = resolveWindow(state.range, catalog);
  const range = decodeRange(state.selection) ?? window;
  const origin = { file: state.file, snapshot };
  const where =
    view === "threads" && state.thread ? withLabel(state.where, "tid", state.thread) : state.where;
  const filters = filterKeys(state);
  const params = {
    ...origin,
    ...rangeParams(range),
    type: type.name,
    where: selectorFor(type.name, where, state.idle),
    focus: state[filters.focus],
    ignore: state[filters.ignore],
    own: state.own,
  };
  const timed = catalog.live || window.to - window.from > 2;
  return { state, catalog, view, type, window, range, timed, origin, params };
}
