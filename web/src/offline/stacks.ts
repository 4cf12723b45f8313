// What a server does to a profile, for a report that has none. Intervals need the server's
// statistics, so what is computed here has none.

import type { Estimate, TopRow, Tree } from "../api/types";

export interface Stack {
  /** Root first, as positions among the nodes of the report's tree. */
  frames: number[];
  value: number;
}

export const nameAt = ({ names, nodes }: Tree, frame: number) =>
  names[nodes.name[frame] ?? 0] ?? "";
export const sumOf = (stacks: readonly Stack[]) =>
  stacks.reduce((sum, { value }) => sum + value, 0);
export const bareShare = (part: number, whole: number): Estimate => ({
  value: whole === 0 ? 0 : part / whole,
  low: null,
  high: null,
});

/** What a huge profile's report left out counts as its parent's own. */
export function stacksOf({ nodes }: Tree): Stack[] {
  const path: number[] = [];
  return nodes.depth.flatMap((depth, at) => {
    path[depth] = at;
    const value = (nodes.self[at] ?? 0) + (nodes.trimmed[at] ?? 0);
    return value === 0 ? [] : [{ frames: path.slice(1, depth + 1), value }];
  });
}

export function holding(tree: Tree, pattern: RegExp): (stack: Stack) => boolean {
  const matches = tree.names.map((name) => pattern.test(name));
  return ({ frames }) => frames.some((frame) => matches[tree.nodes.name[frame] ?? 0]);
}

export function foldRecursion(tree: Tree, { frames, value }: Stack): Stack {
  const kept: number[] = [];
  for (const frame of frames) {
    const earlier = kept.findIndex((each) => tree.nodes.name[each] === tree.nodes.name[frame]);
    if (earlier >= 0) kept.length = earlier;
    kept.push(frame);
  }
  return { frames: kept, value };
}

/** The parts of the stacks that follow a function's last frame. */
export function below(tree: Tree, stacks: readonly Stack[], name: string): Stack[] {
  return stacks.flatMap(({ frames, value }) => {
    const at = frames.map((frame) => nameAt(tree, frame)).lastIndexOf(name);
    return at < 0 ? [] : [{ frames: frames.slice(at + 1), value }];
  });
}

interface Branch {
  frame: number;
  depth: number;
  self: number;
  total: number;
  children: Map<string, Branch>;
}

export function mergeStacks(tree: Tree, stacks: readonly Stack[]): Tree {
  const sprout = (frame: number, depth: number): Branch => ({
    frame,
    depth,
    self: 0,
    total: 0,
    children: new Map(),
  });
  const root = sprout(0, 0);
  for (const { frames, value } of stacks) {
    let branch = root;
    for (const frame of frames) {
      const name = nameAt(tree, frame);
      const child = branch.children.get(name) ?? sprout(frame, branch.depth + 1);
      branch.children.set(name, child);
      child.total += value;
      branch = child;
    }
    branch.self += value;
    root.total += value;
  }

  const order: Branch[] = [];
  for (let pending = [root], branch = pending.pop(); branch; branch = pending.pop()) {
    order.push(branch);
    for (const child of branch.children.values()) pending.push(child);
  }
  const copied = <T>(column: readonly T[]) => order.map(({ frame }) => column[frame] as T);
  const unknown = order.map(() => null);
  const nodes = {
    id: order.map((_, at) => at.toString(36)),
    depth: order.map(({ depth }) => depth),
    name: copied(tree.nodes.name),
    kind: copied(tree.nodes.kind),
    inlined: copied(tree.nodes.inlined),
    library: copied(tree.nodes.library),
    self: order.map(({ self }) => self),
    total: order.map(({ total }) => total),
    trimmed: order.map(() => 0),
    samples: unknown,
    low: unknown,
    high: unknown,
  };
  return { ...tree, total: root.total, nodes };
}

export function tally(tree: Tree, stacks: readonly Stack[]): TopRow[] {
  const sums = new Map<string, { self: number; total: number }>();
  for (const { frames, value } of stacks) {
    const names = frames.map((frame) => nameAt(tree, frame));
    for (const name of new Set(names)) {
      const sum = sums.get(name) ?? { self: 0, total: 0 };
      sums.set(name, {
        self: sum.self + (name === names.at(-1) ? value : 0),
        total: sum.total + value,
      });
    }
  }
  const whole = sumOf(stacks);
  return [...sums].map(([name, { self, total }]) => ({
    name,
    self,
    total,
    self_share: bareShare(self, whole),
    total_share: bareShare(total, whole),
    rank: null,
  }));
}
