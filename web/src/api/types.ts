// The answers of /api/v1/, as far as the page reads them. docs/api.md has them in full.

export interface Estimate {
  value: number;
  low: number | null;
  high: number | null;
}

export interface ProfileType {
  name: string;
  unit: string;
  gauge: boolean;
}

export interface Catalog {
  title: string;
  /** Whether samples may still arrive. */
  live: boolean;
  now: string;
  from: string | null;
  to: string | null;
  /** The default comes first. */
  types: ProfileType[];
  measures: ProfileType[];
  formats: string[];
}

export interface LabelValues {
  labels: { name: string; values: string[] }[];
}

export type FrameKind = "named" | "native" | "kernel" | "managed";

export interface Tree {
  unit: string;
  total: number;
  samples: number | null;
  notes: string[];
  names: string[];
  /** Depth first. */
  nodes: {
    id: string[];
    depth: number[];
    name: number[];
    kind: FrameKind[];
    inlined: boolean[];
    library: boolean[];
    self: number[];
    total: number[];
    trimmed: number[];
    samples: (number | null)[];
    low: (number | null)[];
    high: (number | null)[];
    base_self?: number[];
    base_total?: number[];
    base_trimmed?: number[];
    change?: number[];
  };
  /** In a comparison, what the base's values are multiplied by to stand beside the new ones. */
  base_factor?: number;
}

export interface TopRow {
  name: string;
  function?: string;
  kind?: FrameKind;
  self: number;
  total: number;
  self_share: Estimate;
  total_share: Estimate;
}

export interface Top {
  by: string;
  unit: string;
  total: number;
  samples: number | null;
  rows: TopRow[];
  row_count: number;
  notes: string[];
}

export interface HistoryPoint extends Estimate {
  time: string;
  seconds: number;
}

export interface History {
  type: string;
  unit: string;
  gauge: boolean;
  step_seconds: number;
  series: { name: string; points: HistoryPoint[] }[];
  notes: string[];
}

export interface Check {
  samples: number | null;
  lost_samples: number | null;
  whole_share: number | null;
  named_share: number | null;
  warnings: { kind: string; message: string; remedy: string }[];
}

export interface DiffRow {
  name: string;
  base: number;
  new: number;
  change: Estimate | null;
  /** The change as a share of the base's total. */
  impact: number;
  verdict: "more" | "less" | "unclear";
}

export interface Diff {
  unit: string;
  scale: string;
  overall: Estimate | null;
  rows: DiffRow[];
  notes: string[];
}

export interface Finding {
  kind: "leak" | "spike" | "regression" | "contention";
  function: string;
  stack: string[];
  from: string;
  to: string;
  size: Estimate;
  unit: string;
  summary: string;
  service: string;
  type: string;
  where: string;
  base_where?: string;
  base_from?: string;
  base_to?: string;
  lock?: string | null;
}

export interface SourceLine {
  file: string;
  line: number;
  text: string | null;
  /** What was inlined at the line, largest first. */
  inlined: { function: string; file: string; line: number; self: number }[];
  self: number;
  total: number;
}

export interface Annotation {
  unit: string;
  total: number;
  lines: SourceLine[];
  notes: string[];
}

export interface HeatMap {
  type: string;
  unit: string;
  from: string;
  rows: number;
  /** Second by second, `rows` values for each. */
  values: number[];
  notes: string[];
}

export interface Lane {
  tid: string;
  thread: string;
  service: string;
  /** Nanoseconds in each step. */
  running: number[];
  runnable: number[];
  blocked: number[];
}

export interface Threads {
  from: string;
  step_seconds: number;
  /** Whether waiting was collected, and not only running. */
  waits: boolean;
  thread_count: number;
  threads: Lane[];
  notes: string[];
}

export interface GrowingStack {
  function: string;
  stack: string[];
  first: number;
  last: number;
  values: (number | null)[];
}

export interface Growth {
  unit: string;
  stacks: GrowingStack[];
}

export interface Answers {
  catalog: Catalog;
  labels: LabelValues;
  tree: Tree;
  diff_tree: Tree;
  top: Top;
  history: History;
  search: { matched: number; share: Estimate };
  check: Check;
  diff: Diff;
  findings: { findings: Finding[]; searched: string[]; notes: string[] };
  annotate: Annotation;
  heatmap: HeatMap;
  threads: Threads;
  growth: Growth;
}

export type Route = keyof Answers;

/** What is empty, false or undefined is left out. */
export type Params = Record<string, string | number | boolean | undefined>;

/** Where answers come from: a server, or the profile inside a report. */
export type Backend = <R extends Route>(
  route: R,
  query: URLSearchParams,
  signal: AbortSignal,
) => Promise<Answers[R]>;
