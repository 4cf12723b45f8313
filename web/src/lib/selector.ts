// Editing and completing selectors such as {service_name="api", host=~"web.*"}. The server alone
// judges whether one is valid.

export interface Matcher {
  name: string;
  op: string;
  value: string;
  /** The condition as it was written, with escapes that only the server knows. */
  text: string;
}

export type Labels = ReadonlyMap<string, readonly string[]>;

export const SERVICE = "service_name";
export const NAMESPACE = "namespace";
export const WORKLOAD = "workload";
export const VERSION_LABELS = ["version", "revision", "build_id"];

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\x60[^\x60]*\x60`;
const PLAIN_NAME = /^[A-Za-z_][\w.]*$/;
const NAME = String.raw`[^\s{},=!~"']+|${QUOTED}`;
const OPERATOR = "=~|!~|!=|=";
const MATCHER = new RegExp(String.raw`\s*(${NAME})\s*(${OPERATOR})\s*(${QUOTED})\s*(?:,|$)`, "gys");
const UNFINISHED = new RegExp(
  String.raw`^\s*(${NAME})\s*(${OPERATOR})\s*("(?:[^"\\]|\\.)*|[^"]*)$`,
);
const FINISHED = new RegExp(
  String.raw`^\s*\{?(?:\s*(?:${NAME})\s*(?:${OPERATOR})\s*(?:${QUOTED})\s*,)*\s*`,
);

function quote(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replace(/\n/g, "\\n")}"`;
}

function unquote(text: string): string {
  if (text.startsWith("`")) return text.slice(1, -1);
  if (!/^["']/.test(text)) return text;
  return text
    .slice(1, -1)
    .replace(/\\(["'\\n])/g, (_, next: string) => (next === "n" ? "\n" : next));
}

const spellName = (name: string) => (PLAIN_NAME.test(name) ? name : quote(name));

/** Null if the text is no selector. */
export function parseSelector(text: string): Matcher[] | null {
  const inner = text
    .trim()
    .replace(/^\{(.*)\}$/s, "$1")
    .trim();
  const found = [...inner.matchAll(MATCHER)];
  if (found.reduce((length, [whole]) => length + whole.length, 0) < inner.length) return null;
  return found.map(([, name = "", op = "", value = ""]) => ({
    name: unquote(name),
    op,
    value: unquote(value),
    text: name + op + value,
  }));
}

/** The value that the selector fixes a label to, if it does. */
export function labelValue(selector: string, name: string): string | undefined {
  return parseSelector(selector)?.find((each) => each.name === name && each.op === "=")?.value;
}

export function mentions(selector: string, name: string): boolean {
  return parseSelector(selector)?.some((each) => each.name === name) ?? false;
}

/** Replaces the conditions on a label; null removes them. A faulty selector is left as it is. */
export function withLabel(selector: string, name: string, value: string | null, op = "="): string {
  const others = parseSelector(selector)?.filter((each) => each.name !== name);
  if (!others) return selector;
  const parts = others.map(({ text }) => text);
  if (value !== null) parts.push(spellName(name) + op + quote(value));
  return parts.length > 0 ? `{${parts.join(", ")}}` : "";
}

/** Turns to another service, and drops the conditions that could hold only for the old one. */
export function withService(selector: string, service: string | null): string {
  const own = [
    "exe",
    "container",
    WORKLOAD,
    "pod",
    "container_name",
    "image",
    "version",
    "revision",
    "build_id",
    "pid",
    "tid",
    "thread",
    "lock",
  ];
  return withLabel(withoutLabels(selector, own), SERVICE, service);
}

/** "prod/api", or "api" outside a namespace. */
export function serviceTitle({
  service,
  namespace,
}: {
  service: string;
  namespace?: string;
}): string {
  return [namespace, service].filter(Boolean).join("/");
}

/** `labels` are those of the selector's samples. */
export function isOneService(selector: string, labels: Labels): boolean {
  const count = (name: string) => labels.get(name)?.length ?? 0;
  return (
    (labelValue(selector, SERVICE) !== undefined || count(SERVICE) < 2) && count(NAMESPACE) < 2
  );
}

export function withoutLabels(selector: string, names: readonly string[]): string {
  return names.reduce((rest, name) => withLabel(rest, name, null), selector);
}

export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export interface Completion {
  label: string;
  /** The whole selector once this is chosen, and where the caret goes. */
  text: string;
  caret: number;
  /** Whether it ends a condition, so that the selector can be applied. */
  final: boolean;
}

const MAX_COMPLETIONS = 50;

function containing(options: readonly string[], typed: string): string[] {
  const lower = typed.toLowerCase();
  const rank = (option: string) => Number(!option.toLowerCase().startsWith(lower));
  return options
    .filter((option) => option.toLowerCase().includes(lower))
    .sort((left, right) => rank(left) - rank(right))
    .slice(0, MAX_COMPLETIONS);
}

/** The label names or values that could stand at the caret. */
export function complete(text: string, caret: number, labels: Labels): Completion[] {
  const before = text.slice(0, caret);
  const done = FINISHED.exec(before)?.[0] ?? "";
  const typed = before.slice(done.length);
  const head = done.includes("{") ? done : `{${done}`;
  const rest = text.slice(caret).replace(/^[^,}]*/, "");
  const tail = rest.trimEnd().endsWith("}") ? rest : `${rest}}`;
  const offer = (label: string, written: string, final: boolean): Completion => ({
    label,
    text: head + written + tail,
    caret: head.length + written.length,
    final,
  });

  const [, name, op = "", value = ""] = UNFINISHED.exec(typed) ?? [];
  if (name === undefined) {
    return containing([...labels.keys()], typed).map((each) =>
      offer(each, `${spellName(each)}="`, false),
    );
  }
  return containing(labels.get(unquote(name)) ?? [], value.replace(/^"/, "")).map((each) =>
    offer(each, name + op + quote(op.includes("~") ? escapePattern(each) : each), true),
  );
}
