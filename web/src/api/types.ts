// Names for the parts of the API's answers.

import type { Answers, Parameter } from "./reports";

export type { Answers, Estimate } from "./reports";

export type Catalog = Answers["catalog"];
export type ProfileType = Catalog["types"][number];
export type Tree = Answers["tree"];
export type FrameKind = Tree["nodes"]["kind"][number];
export type Top = Answers["top"];
export type TopRow = Top["rows"][number];
export type History = Answers["history"];
export type HistoryPoint = History["series"][number]["points"][number];
export type Check = Answers["check"];
export type Diff = Answers["diff"];
export type DiffRow = Diff["rows"][number];
export type Finding = Answers["findings"]["findings"][number];
export type Unsearched = Answers["findings"]["unsearched"][number];
export type Deploy = Answers["deploys"]["deploys"][number];
export type Code = Answers["code"];
export type Annotation = Answers["annotate"];
export type SourceLine = Annotation["lines"][number];
export type HeatMap = Answers["heatmap"];
export type Threads = Answers["threads"];
export type Lane = Threads["threads"][number];
export type Growth = Answers["growth"];
export type GrowingStack = Growth["stacks"][number];

export type Route = keyof Answers;

/** What is empty, false or undefined is left out, and a list repeats its parameter. */
export type Params = Partial<Record<Parameter, string | number | boolean | readonly string[]>>;

/** Where answers come from: a server, or the profile inside a report. */
export type Backend = <R extends Route>(
  route: R,
  query: URLSearchParams,
  signal: AbortSignal,
) => Promise<Answers[R]>;
