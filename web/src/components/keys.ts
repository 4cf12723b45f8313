import { useEffect, useRef } from "preact/hooks";

export type Shortcuts = Record<string, (() => void) | undefined>;

/** Runs the key's shortcut, unless the user is typing or holds a modifier. */
export function runShortcut(event: KeyboardEvent, shortcuts: Shortcuts): void {
  const typing = event.target instanceof Element && event.target.closest("input, select, dialog");
  const action = shortcuts[event.key];
  if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

/** Lets the up and down arrows walk the `items` within the element that handles the event. */
export function moveFocus(event: KeyboardEvent, items: string): void {
  const all = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(items)];
  const move = (by: number) => () => all[all.indexOf(event.target as HTMLElement) + by]?.focus();
  runShortcut(event, { ArrowDown: move(1), ArrowUp: move(-1) });
}

/** The newest value, for a listener that outlives a render. */
export function useLatest<T>(value: T): { readonly current: T } {
  const ref = useRef(value);
  ref.current = value;
  return ref;
}

export function useShortcuts(shortcuts: Shortcuts): void {
  const latest = useLatest(shortcuts);
  useEffect(() => {
    const listener = (event: KeyboardEvent) => runShortcut(event, latest.current);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, [latest]);
}
