import { inkOn, mix, type Palette } from "../lib/palette";
import type { FlameNode } from "./tree";

export interface Paint {
  fill: string;
  ink: string;
}

/** From 0 to 1, the same for a name in every profile. */
function nameShade(name: string): number {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 16777619);
  return (hash >>> 24) / 255;
}

/** The hue tells the kind of code. The shade varies a little, so that neighbours stand apart. */
export function kindColor(
  { name, kind }: Pick<FlameNode, "name" | "kind">,
  palette: Palette,
): string {
  const color = palette.kinds[kind];
  if (kind === "root" || kind === "cut") return color;
  const shade = nameShade(name) - 0.5;
  return shade > 0 ? mix(color, "#ffffff", shade * 0.2) : mix(color, "#5a1e00", -shade * 0.16);
}

/** Grey unless the change is beyond noise; then stronger the more of the frame it makes up. */
export function diffColor(change: number, width: number, palette: Palette): string {
  if (change === 0) return palette.neutral;
  const strength = 0.25 + 0.75 * Math.min(Math.abs(change) / width, 1);
  return mix(palette.neutral, change > 0 ? palette.more : palette.less, strength);
}

/** A frame is `faded` when a search does not match it, or it lies above the zoom. */
export function paintOf(node: FlameNode, faded: boolean, palette: Palette): Paint {
  const fill = node.diff
    ? diffColor(node.diff.change, node.width, palette)
    : kindColor(node, palette);
  if (faded) return { fill: mix(fill, palette.surface, 0.74), ink: palette.muted };
  // One ink for a kind of code, or it would flip between neighbours of nearly the same shade.
  return { fill, ink: inkOn(node.diff ? fill : palette.kinds[node.kind]) };
}
