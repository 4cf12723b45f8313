// Keeps what matters in view, since a deep graph is taller than its box.

import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";
import { useLatest } from "../components/keys";
import { type Cell, ROW_HEIGHT, rowToReveal } from "./layout";

const ROWS_ABOVE = 3;

/** Brings a row into view, with `below` pixels of what it calls. */
export function scrollToRow(box: HTMLElement | null, row: number, below = 4 * ROW_HEIGHT): void {
  if (!box) return;
  const top = row * ROW_HEIGHT;
  const inView = top >= box.scrollTop && top + below <= box.scrollTop + box.clientHeight;
  if (!inView) box.scrollTop = top - ROWS_ABOVE * ROW_HEIGHT;
}

interface Interest {
  /** The row from which on the graph tells something. */
  firstRow: number;
  /** The functions that the user searched for or chose. */
  sought: ((name: string) => boolean) | null;
  height: number;
}

export function useScrollTo(
  box: RefObject<HTMLElement>,
  cells: readonly Cell[],
  { firstRow, sought, height }: Interest,
): void {
  // Until the box is measured it holds no rows, and so cannot scroll.
  const laidOut = cells.length > 0;
  useEffect(() => {
    if (laidOut) scrollToRow(box.current, firstRow, (box.current?.clientHeight ?? 0) / 2);
  }, [box, firstRow, laidOut]);
  const latest = useLatest(cells);
  useEffect(() => {
    const top = box.current?.scrollTop ?? 0;
    const row = sought && rowToReveal(latest.current, sought, { top, height });
    // In the middle, since its callers tell as much as its callees.
    if (row !== null) box.current?.scrollTo({ top: row * ROW_HEIGHT - height / 2 });
  }, [box, latest, sought, height]);
}
