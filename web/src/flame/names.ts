import { escapePattern } from "../lib/selector";

/** A search ignores case. Text that is no regular expression, such as "f(", is taken literally. */
export function searchPattern(text: string): RegExp | null {
  if (text === "") return null;
  try {
    return new RegExp(text, "i");
  } catch {
    return new RegExp(escapePattern(text), "i");
  }
}

export function exactPattern(name: string): string {
  return `^${escapePattern(name)}$`;
}

/** A pattern for people: the names, if it is only a list of exact ones. */
export function describePattern(pattern: string): string {
  const exact = /\^((?:[^\\^$.*+?()[\]{}|]|\\.)*)\$(?:\||$)/gy;
  const found = [...pattern.matchAll(exact)];
  if (found.map(([whole]) => whole).join("") !== pattern) return pattern;
  return found.map(([, name = ""]) => name.replace(/\\(.)/g, "$1")).join(", ");
}

/** A name that fits in `length` characters: it loses its arguments, then its scopes, then its end. */
export function fitName(name: string, length: number): string {
  if (name.length <= length) return name;
  const bare = name.replace(/(?<=[\w>\]])\(.*\)( const)?$/, "").replace(/(?<=\w)<.*>/, "<…>");
  const local = bare.slice(bare.lastIndexOf("/") + 1) || bare;
  const scopes = local.split("::");
  const shorter = [bare, local, scopes.slice(-2).join("::"), scopes.at(-1) ?? local];
  return (
    shorter.find((each) => each.length <= length) ?? `${(shorter[3] ?? "").slice(0, length - 1)}…`
  );
}
