import { escapePattern } from "../lib/selector";

/** What names seldom hold. Brackets, dots and stars alone are common in them, and are no sign. */
const REGEX_SIGNS = /^\^|\$$|[|\\]|\.[*+?]|\][*+?{]|\[\w-\w/;

/** A search ignores case, and always finds its own text. With a sign of one it is a regex too. */
export function searchPattern(text: string): RegExp | null {
  if (text === "") return null;
  const literal = escapePattern(text);
  const isRegex = REGEX_SIGNS.test(text.replace(/operator\|+/gi, ""));
  try {
    return new RegExp(isRegex ? `${new RegExp(text).source}|${literal}` : literal, "i");
  } catch {
    return new RegExp(literal, "i");
  }
}

export function exactPattern(name: string): string {
  return `^${escapePattern(name)}$`;
}

/** The exact names that a pattern lists, each with its part of it; or else the pattern whole. */
export function splitPattern(pattern: string): { name: string; part: string }[] {
  const exact = /(\^((?:[^\\^$.*+?()[\]{}|]|\\.)*)\$)(?:\||$)/gy;
  const found = [...pattern.matchAll(exact)];
  if (found.map(([whole]) => whole).join("") !== pattern) return [{ name: pattern, part: pattern }];
  return found.map(([, part = "", name = ""]) => ({ name: name.replace(/\\(.)/g, "$1"), part }));
}

/** Matches what any of them does. Empty ones are left out. */
export function anyOf(patterns: readonly string[]): string {
  return patterns.filter(Boolean).join("|");
}

/** Where `name` has a `::`, a `.` or a `(` that is not inside brackets. */
function* outerMarks(name: string): Generator<[mark: string, at: number]> {
  let depth = 0;
  for (const { 0: mark, index } of name.matchAll(/operator(?:\(\)|[<>=-]+)|::|->|[.<>()[\]{}]/g)) {
    if (depth === 0 && ["::", ".", "("].includes(mark)) yield [mark, index];
    if ("<([{".includes(mark)) depth++;
    if (">)]}".includes(mark)) depth = Math.max(depth - 1, 0);
  }
}

/** After a dot, these belong to a file's name or a compiler's clone, and are no method. */
const NO_METHOD = /^\.(so\b|\d|(cold|part|isra|constprop|lto_priv|llvm|func\d+)\b)/;

/** A name in three parts, of which the middle one tells most: "db::Table::", "Insert", "(Key)". */
export function splitName(name: string): { scope: string; own: string; rest: string } {
  let [start, end] = [0, name.length];
  for (const [mark, at] of outerMarks(name)) {
    // Go's "(*T)" and C++'s "(anonymous namespace)" open a scope; any other bracket, the arguments.
    if (mark === "(") end = at === start ? end : Math.min(end, at);
    else if (!NO_METHOD.test(name.slice(at))) [start, end] = [at + mark.length, name.length];
  }
  if (start >= end) return { scope: "", own: name, rest: "" };
  return { scope: name.slice(0, start), own: name.slice(start, end), rest: name.slice(end) };
}

/** For code without a name, such as "libz.so.1+0x3b0a": the file, and the offset with its plus. */
export function splitOffset(name: string): { file: string; offset: string } | null {
  const [, file, offset] = /^(.+)(\+0x[\da-f]+)$/.exec(name) ?? [];
  return file && offset ? { file, offset } : null;
}

/** A name that fits in `length` characters: it loses its arguments, then its scopes, then its end. */
export function fitName(name: string, length: number): string {
  if (name.length <= length) return name;
  const { offset = "" } = splitOffset(name) ?? {};
  const start = length - offset.length - 1;
  if (offset && start >= 4) return `${name.slice(0, start)}…${offset}`;
  const { scope, own } = splitName(name);
  if (own.length > length) return `${own.slice(0, length - 1)}…`;
  if (scope.length + own.length <= length) return scope + own;
  const room = length - own.length - 1;
  return room < 6 ? own : `…${scope.slice(-room)}${own}`;
}
