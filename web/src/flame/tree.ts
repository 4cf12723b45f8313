// The call tree as the page holds it: the largest nodes, and whatever detail zooming has fetched.

import type { Estimate, FrameKind, Tree } from "../api/types";
import type { CodeKind } from "../lib/palette";

export interface FlameNode {
  /** Follows from the path to the node, so it is the same in every answer. */
  id: string;
  name: string;
  kind: CodeKind;
  parent: FlameNode | null;
  /** Widest first. */
  children: FlameNode[];
  depth: number;
  /** Position and size, in the type's unit. */
  x: number;
  width: number;
  /** The widths of the node's own part, and of the children that have not been fetched. */
  own: number;
  trimmed: number;
  total: number;
  self: number;
  share: Estimate;
  samples: number | null;
  /** In a comparison: the base's total, and the part of the difference that is beyond noise. */
  diff: { base: number; change: number } | null;
}

export interface FlameTree {
  root: FlameNode;
  /** Parents come before their children. */
  byId: ReadonlyMap<string, FlameNode>;
  unit: string;
}

export function codeKind(
  name: string,
  kind?: FrameKind,
  inlined = false,
  library = false,
): CodeKind {
  if (name.startsWith("[cut: ")) return "cut";
  if (kind === "kernel") return "kernel";
  // Such as "[unknown]" or "[allocation not observed]": no function, but a note in its place.
  if (/^\[[^[\]]*\]$/.test(name)) return "unknown";
  if (kind === "managed") return "interpreted";
  if (inlined) return "inlined";
  return library ? "library" : "application";
}

/** A comparison gives each frame the mean of both sides, so that what vanished is still seen. */
function widthOf(tree: Tree, value = 0, base = 0): number {
  if (tree.base_factor === undefined) return Math.abs(value);
  return (Math.abs(value) + Math.abs(base) * tree.base_factor) / 2;
}

function readNode(tree: Tree, at: number, parent: FlameNode | null): FlameNode {
  const { nodes } = tree;
  const name = tree.names[nodes.name[at] ?? 0] ?? "";
  const total = nodes.total[at] ?? 0;
  const base = nodes.base_total?.[at];
  return {
    id: nodes.id[at] ?? "",
    name,
    kind: parent ? codeKind(name, nodes.kind[at], nodes.inlined[at], nodes.library[at]) : "root",
    parent,
    children: [],
    depth: nodes.depth[at] ?? 0,
    x: 0,
    width: 0,
    own: widthOf(tree, nodes.self[at], nodes.base_self?.[at]),
    trimmed: Infinity,
    total,
    self: nodes.self[at] ?? 0,
    share: {
      value: tree.total === 0 ? 0 : total / tree.total,
      low: nodes.low[at] ?? null,
      high: nodes.high[at] ?? null,
    },
    samples: nodes.samples[at] ?? null,
    diff: base === undefined ? null : { base, change: nodes.change?.[at] ?? 0 },
  };
}

function place(nodes: readonly FlameNode[]): void {
  for (const node of [...nodes].reverse()) {
    node.width += node.own + node.trimmed;
    if (node.parent) node.parent.width += node.width;
  }
  for (const node of nodes) {
    let x = node.x;
    for (const child of node.children.sort((left, right) => right.width - left.width)) {
      child.x = x;
      x += child.width;
    }
  }
}

/** Joins a tree with the answers that hold more detail of its parts. */
export function buildTree(overview: Tree, details: readonly Tree[] = []): FlameTree {
  const root = readNode(overview, 0, null);
  const byId = new Map([[root.id, root]]);
  for (const answer of [overview, ...details]) {
    const { id: ids, depth: depths, trimmed, base_trimmed } = answer.nodes;
    const path = [root];
    ids.forEach((id, at) => {
      const depth = depths[at] ?? 0;
      const parent = path[depth - 1] ?? root;
      const node = byId.get(id) ?? readNode(answer, at, parent);
      if (!byId.has(id)) parent.children.push(node);
      byId.set(id, node);
      // An answer has a node's widest children, so the one that trims least has all that are known.
      node.trimmed = Math.min(node.trimmed, widthOf(answer, trimmed[at], base_trimmed?.[at]));
      path[depth] = node;
    });
  }
  place([...byId.values()]);
  return { root, byId, unit: overview.unit };
}

/** Whether anything below the node has yet to be fetched. */
export function lacksDetail(top: FlameNode): boolean {
  const pending = [top];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (node.trimmed > 0) return true;
    for (const child of node.children) pending.push(child);
  }
  return false;
}

/** Each function's kind, where the function is widest. */
export function kindsByName({ byId }: FlameTree): Map<string, CodeKind> {
  const narrowestFirst = [...byId.values()].sort((left, right) => left.width - right.width);
  return new Map(narrowestFirst.map(({ name, kind }) => [name, kind]));
}

export type Direction = "up" | "down" | "left" | "right";

/** Where an arrow key leads; the node itself at an edge. */
export function neighbour(node: FlameNode, direction: Direction): FlameNode {
  if (direction === "up") return node.parent ?? node;
  if (direction === "down") return node.children[0] ?? node;
  const siblings = node.parent?.children ?? [];
  return siblings[siblings.indexOf(node) + (direction === "left" ? -1 : 1)] ?? node;
}
