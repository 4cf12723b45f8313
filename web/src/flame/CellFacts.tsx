import { Facts } from "../components/Tooltip";
import {
  formatCount,
  formatInterval,
  formatShare,
  formatSigned,
  formatValue,
  shorten,
} from "../lib/format";
import type { CodeKind } from "../lib/palette";
import { type Cell, restOf } from "./layout";
import type { FlameNode, FlameTree } from "./tree";

export const KIND_NAMES: Record<CodeKind, string> = {
  root: "Everything selected",
  application: "Application",
  library: "Library",
  inlined: "Inlined",
  interpreted: "Interpreted or JIT",
  kernel: "Kernel",
  unknown: "Other or unknown code",
  cut: "Cut stack",
};

export function describeNode(node: FlameNode, unit: string): string {
  if (node.diff) {
    const { base, change } = node.diff;
    const verdict = change === 0 ? "within noise" : `${formatSigned(change, unit)} beyond noise`;
    return `${node.name}: ${formatValue(base, unit)} to ${formatValue(node.total, unit)}, ${verdict}`;
  }
  return `${node.name}: ${formatShare(node.share.value)}, ${formatValue(node.total, unit)}`;
}

function factsOf(node: FlameNode, { unit, root }: FlameTree): [string, string][] {
  if (node.diff) {
    const { base, change } = node.diff;
    return [
      ["Base", formatValue(base, unit)],
      ["New", formatValue(node.total, unit)],
      ["Beyond noise", change === 0 ? "nothing" : formatSigned(change, unit)],
    ];
  }
  const ownShare = root.total === 0 ? 0 : (node.self / root.total) * root.share.value;
  const facts: [string, string][] = [
    ["Total", `${formatValue(node.total, unit)} · ${formatShare(node.share.value)}`],
    ["95% sampling interval", node.parent ? formatInterval(node.share) : ""],
    ["Self", `${formatValue(node.self, unit)} · ${formatShare(ownShare)}`],
    ["Samples", node.samples === null ? "" : formatCount(node.samples)],
  ];
  return facts.filter(([, value]) => value !== "");
}

export function CellFacts({ cell: { node, skip }, tree }: { cell: Cell; tree: FlameTree }) {
  if (skip !== null) {
    const { width } = restOf(node, skip);
    return (
      <>
        <b>Smaller frames</b>
        <Facts rows={[["Together", formatShare(width / tree.root.width)]]} />
        <p>Click to open them</p>
      </>
    );
  }
  return (
    <>
      <code>{shorten(node.name, 400)}</code>
      <Facts rows={factsOf(node, tree)} />
      <p>
        {node.kind === "cut"
          ? "These stacks do not reach their root, so their outer callers are unknown"
          : `${KIND_NAMES[node.kind]} · click to zoom${node.parent ? ", right-click for details" : ""}`}
      </p>
    </>
  );
}
