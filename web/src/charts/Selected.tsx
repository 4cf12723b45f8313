import type { Range } from "../lib/time";
import { positionOf } from "./brush";

/** Shades a selection, over a chart that spans `window`. */
export function Selected({ range, window }: { range: Range | null; window: Range }) {
  if (!range) return null;
  const [left, right] = [positionOf(window, range.from), 1 - positionOf(window, range.to)];
  return <div class="selection" style={{ left: `${left * 100}%`, right: `${right * 100}%` }} />;
}
