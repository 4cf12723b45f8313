// Where each frame goes. Tree space is in the type's unit; screen space is in CSS pixels.

import type { FlameNode, FlameTree } from "./tree";

export const ROW_HEIGHT = 20;
/** Narrower frames are merged into one cell, which opens like any other. */
const MIN_PIXELS = 1.5;
const HANDLE_PIXELS = 4;
/** How many merged frames are shown at once when their cell is opened. The server knows it too. */
export const PAGE = 100;
/** The share of the screen left for the cell that leads to the next page. */
const NEXT_PAGE_SHARE = 0.12;

/** A node, or with `skip`, those of its children that follow the `skip` widest. */
export interface Zoom {
  node: FlameNode;
  skip: number | null;
}

/** The part of tree space that is on screen. */
export interface Viewport {
  x: number;
  width: number;
}

export interface Cell extends Zoom {
  row: number;
  left: number;
  width: number;
}

export function parseZoom(text: string): { id: string; skip: number | null } {
  const [, id = "", skip] = /^([^~]*)(?:~(\d+))?/.exec(text) ?? [];
  return { id, skip: skip === undefined ? null : Number(skip) };
}

export function formatZoom({ node, skip }: Zoom): string {
  if (skip !== null) return `${node.id}~${skip}`;
  return node.parent ? node.id : "";
}

/** The root, if the tree has no such node. */
export function findZoom(tree: FlameTree, text: string): Zoom {
  const { id, skip } = parseZoom(text);
  const node = tree.byId.get(id);
  return node ? { node, skip } : { node: tree.root, skip: null };
}

/** The span of the node's children from the `skip`th on, fetched or not. */
export function restOf(node: FlameNode, skip: number): Viewport {
  const last = node.children.at(-1);
  const fetchedEnd = last ? last.x + last.width : node.x;
  const x = node.children[skip]?.x ?? fetchedEnd;
  return { x, width: fetchedEnd - x + node.trimmed };
}

export function viewportOf({ node, skip }: Zoom): Viewport {
  const rest = skip === null ? null : restOf(node, skip);
  if (skip === null || !rest?.width) return { x: node.x, width: node.width };
  const page = restOf(node, skip + PAGE).x - rest.x;
  return { x: rest.x, width: Math.min(rest.width, page / (1 - NEXT_PAGE_SHARE) || Infinity) };
}

/** A step of the animation from one viewport to another. */
export function between(from: Viewport, to: Viewport, progress: number): Viewport {
  const eased = 1 - (1 - progress) ** 3;
  // The scale changes by a constant factor, or a deep zoom would all happen in the last frame.
  const width = from.width * (to.width / from.width) ** eased;
  const done = from.width === to.width ? eased : (from.width - width) / (from.width - to.width);
  return { x: from.x + (to.x - from.x) * done, width };
}

/** The cells that are on screen, each parent before its children. */
export function layOut(root: FlameNode, zoom: Zoom, view: Viewport, pixels: number): Cell[] {
  const scale = pixels / view.width;
  const cells: Cell[] = [];
  const place = (node: FlameNode, skip: number | null, { x, width }: Viewport): boolean => {
    const left = Math.max((x - view.x) * scale, 0);
    const right = Math.min((x + width - view.x) * scale, pixels);
    // A neighbour's edge may reach in by a rounding error.
    if (!(right - left > 1e-6)) return false;
    const row = node.depth + (skip === null ? 0 : 1);
    cells.push({ node, skip, row, left, width: right - left });
    return true;
  };

  // Below a wide frame, even the least remainder must be there to click.
  const widen = (cell: Cell | undefined, parent: FlameNode) => {
    if (!cell || cell.width >= HANDLE_PIXELS || parent.width * scale < 10 * HANDLE_PIXELS) return;
    const parentRight = Math.min((parent.x + parent.width - view.x) * scale, pixels);
    Object.assign(cell, {
      left: Math.min(cell.left, parentRight - HANDLE_PIXELS),
      width: HANDLE_PIXELS,
    });
  };

  const pending = place(root, null, root) ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const most = node === zoom.node && zoom.skip !== null ? zoom.skip + PAGE : Infinity;
    let shown = 0;
    for (const child of node.children) {
      if (shown === most || child.width * scale < MIN_PIXELS) break;
      if (place(child, null, child)) pending.push(child);
      shown++;
    }
    if (place(node, shown, restOf(node, shown))) widen(cells.at(-1), node);
  }
  return cells;
}

export function rowCount(cells: readonly Cell[]): number {
  return cells.reduce((most, cell) => Math.max(most, cell.row + 1), 0);
}

/** The cell at a point, or failing that, one within a few pixels: thin ones are hard to hit. */
export function cellAt(cells: readonly Cell[], x: number, y: number): Cell | null {
  const row = Math.floor(y / ROW_HEIGHT);
  const within = (slack: number) =>
    cells
      .filter(
        (cell) => cell.row === row && x >= cell.left - slack && x < cell.left + cell.width + slack,
      )
      .at(-1);
  return within(0) ?? within(3) ?? null;
}

/** A frame with this share of the whole width continues the trunk. */
const TRUNK_SHARE = 0.95;

/** The row where the stacks part ways; zero if they never do, or only inside the kernel. */
export function forkRow(root: FlameNode): number {
  let node = root;
  while (node.children[0] && node.children[0].width >= root.width * TRUNK_SHARE)
    node = node.children[0];
  return node.children.length === 0 || node.kind === "kernel" ? 0 : node.depth;
}

/** The row of the widest wanted frame; null if there is none, or one is in view already. */
export function rowToReveal(
  cells: readonly Cell[],
  isWanted: (name: string) => boolean,
  view: { top: number; height: number },
): number | null {
  const wanted = cells.filter(
    ({ node, skip }) => skip === null && node.parent && isWanted(node.name),
  );
  const isInView = ({ row }: Cell) =>
    row * ROW_HEIGHT >= view.top && (row + 1) * ROW_HEIGHT <= view.top + view.height;
  if (wanted.some(isInView)) return null;
  return wanted.sort((left, right) => right.width - left.width)[0]?.row ?? null;
}
