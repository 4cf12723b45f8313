// Answers the viewer's questions from the profile inside a report.

import type { Answers, Backend, Check, Route, Top, Tree } from "../api/types";
import {
  bareShare,
  below,
  foldRecursion,
  holding,
  mergeStacks,
  type Stack,
  stacksOf,
  sumOf,
  tally,
} from "./stacks";

export interface ExportedProfile {
  title: string;
  tree: Tree;
  top: Top;
  /** The same with only own code, and whether that is shown at first. */
  own: { tree: Tree; top: Top };
  only_own: boolean;
  check: Check;
}

function toRegExp(pattern: string): RegExp {
  return pattern.startsWith("(?i)") ? new RegExp(pattern.slice(4), "i") : new RegExp(pattern);
}

const isFiltered = (query: URLSearchParams) => query.has("focus") || query.has("ignore");

function select(tree: Tree, query: URLSearchParams): Stack[] {
  const foci = query.getAll("focus").map((focus) => holding(tree, toRegExp(focus)));
  const isFocused = (stack: Stack) => foci.every((holds) => holds(stack));
  const ignore = query.get("ignore");
  const isIgnored = ignore ? holding(tree, toRegExp(ignore)) : () => false;
  return stacksOf(tree).filter((stack) => isFocused(stack) && !isIgnored(stack));
}

function answerTree({ tree }: ExportedProfile, query: URLSearchParams): Tree {
  if (!isFiltered(query) && !["fold", "inverted", "function"].some((name) => query.has(name)))
    return tree;
  let stacks = select(tree, query);
  if (query.has("fold")) stacks = stacks.map((stack) => foldRecursion(tree, stack));
  if (query.has("inverted")) for (const { frames } of stacks) frames.reverse();
  const name = query.get("function");
  return mergeStacks(tree, name ? below(tree, stacks, name) : stacks);
}

function answerTop({ tree, top }: ExportedProfile, query: URLSearchParams): Top {
  const match = toRegExp(query.get("match") ?? "");
  const key = query.has("by_total") ? "total" : "self";
  const rows = (isFiltered(query) ? tally(tree, select(tree, query)) : top.rows)
    .filter(({ name }) => match.test(name))
    .sort((left, right) => right[key] - left[key]);
  return {
    ...top,
    row_count: rows.length,
    rows: rows.slice(0, Number(query.get("n") ?? Infinity)),
  };
}

function answerSearch({ tree }: ExportedProfile, query: URLSearchParams): Answers["search"] {
  const stacks = select(tree, query);
  const matched = sumOf(stacks.filter(holding(tree, toRegExp(query.get("pattern") ?? ""))));
  const total = sumOf(stacks);
  return { ...tree, matched, total, share: bareShare(matched, total) };
}

const ROUTES: { [R in Route]?: (report: ExportedProfile, query: URLSearchParams) => Answers[R] } = {
  tree: answerTree,
  top: answerTop,
  search: answerSearch,
  check: ({ check }) => check,
};

export function reportBackend(report: ExportedProfile): Backend {
  return (route, query) =>
    new Promise((resolve) => {
      const answer = ROUTES[route];
      if (!answer)
        throw new Error("a report cannot tell that; open its source with 'pilotlight view'");
      resolve(answer(query.has("only_own") ? { ...report, ...report.own } : report, query));
    });
}
