// All that the page shows follows from this state, which lives in the URL's fragment.

export const VIEWS = [
  "home",
  "service",
  "flame",
  "heatmap",
  "threads",
  "compare",
  "locks",
  "memory",
] as const;
export type View = (typeof VIEWS)[number];

/** A list is its name repeated in the URL. */
const NONE: readonly string[] = [];

const DEFAULTS = {
  // Which samples.
  file: "",
  type: "",
  where: "",
  /** What the timeline spans: a length such as "1h", "all", or two times. */
  range: "",
  /** Two times, dragged out on a timeline or the heat map. */
  selection: "",
  /** Patterns that a stack must all match. */
  focus: NONE,
  ignore: "",
  /** A lock's holders have other stacks than its waiters, and so filters of their own. */
  holder_focus: NONE,
  holder_ignore: "",
  idle: false,
  /** "1" or "0". Without either, it follows from the view. */
  live: "",
  // The other side of a comparison.
  base_file: "",
  base_where: "",
  base_selection: "",
  /** Further runs of each side, beside `file` and `base_file`. */
  extra_file: NONE,
  base_extra_file: NONE,
  scale: "",
  // How they are shown.
  group: "",
  /** "own" or "all". Without either, it follows from the language. */
  frames: "",
  /** What own code is, as `--own` says it. */
  own: "",
  inverted: false,
  fold: false,
  search: "",
  zoom: "",
  holder_zoom: "",
  function: "",
  by: "",
  sort: "",
  lock: "",
  thread: "",
  /** The first second of the heat map. */
  at: "",
  cpu_price: "",
  memory_price: "",
};

/** Without a view, the page picks the one that suits the source. */
export type State = typeof DEFAULTS & { view: View | "" };
export type Change = Partial<State>;

export function parseState(fragment: string): State {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(fragment) ?? [];
  const params = new URLSearchParams(query);
  const read = (name: string, standard: unknown) => {
    if (standard === NONE) return [...new Set(params.getAll(name).filter(Boolean))];
    return typeof standard === "boolean" ? params.get(name) === "1" : (params.get(name) ?? "");
  };
  const fields = Object.entries(DEFAULTS).map(([name, standard]) => [name, read(name, standard)]);
  const view = VIEWS.find((each) => each === path) ?? "";
  return { ...(Object.fromEntries(fields) as typeof DEFAULTS), view };
}

export function formatState({ view, ...fields }: State): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) {
    for (const each of [value].flat()) if (each) params.append(name, each === true ? "1" : each);
  }
  const query = params.toString().replaceAll("%3A", ":");
  return `#/${view}${query && "?"}${query}`;
}

/** Applies a change, and drops what it makes meaningless unless the change sets that too. */
export function applyChange(state: State, change: Change): State {
  const changes = (...names: (keyof State)[]) =>
    names.some((name) => name in change && change[name] !== state[name]);
  const next = { ...state };
  if (changes("file")) Object.assign(next, DEFAULTS);
  if (changes("base_file")) next.base_extra_file = NONE;
  if (change.base_file === "") next.extra_file = NONE;
  if (changes("view", "type", "where", "inverted", "fold", "frames", "lock", "thread")) {
    Object.assign(next, { zoom: "", holder_zoom: "" });
  }
  if (changes("view"))
    Object.assign(next, { by: "", sort: "", function: "", holder_focus: NONE, holder_ignore: "" });
  if (changes("where")) Object.assign(next, { lock: "", thread: "" });
  if (changes("range")) Object.assign(next, { selection: "", base_selection: "" });
  if (changes("range", "selection")) next.at = "";
  return { ...next, ...change };
}

/** Where the filters of the samples in view are kept. */
export function filterKeys({ view, type }: State) {
  return view === "locks" && type === "lock_blame"
    ? ({ focus: "holder_focus", ignore: "holder_ignore" } as const)
    : ({ focus: "focus", ignore: "ignore" } as const);
}

/** Home is about all services, so it starts afresh but for the source, the time and the prices. */
export function goHome({ file, range, live, cpu_price, memory_price }: State): State {
  return { ...DEFAULTS, view: "home", file, range, live, cpu_price, memory_price };
}
