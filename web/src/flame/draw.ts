import { MONOSPACE } from "../charts/canvas";
import { mix, type Palette } from "../lib/palette";
import { paintOf } from "./color";
import { type Cell, ROW_HEIGHT } from "./layout";
import { fitName } from "./names";
import type { FlameNode } from "./tree";

export interface Scene {
  cells: readonly Cell[];
  palette: Palette;
  scrollTop: number;
  height: number;
  isFaded: (node: FlameNode) => boolean;
  isOutlined: (cell: Cell) => boolean;
}

const PADDING = 5;
const MIN_LETTERS = 4;
const MERGED = "smaller frames";

export function drawFlame(context: CanvasRenderingContext2D, scene: Scene): void {
  const { palette } = scene;
  context.font = `11.5px ${MONOSPACE}`;
  // Without ligatures, which would redraw "::" and "->".
  context.textRendering = "optimizeSpeed";
  context.textBaseline = "middle";
  context.strokeStyle = palette.text;
  context.lineWidth = 1.5;
  const letter = context.measureText("m").width;
  const merged = { fill: mix(palette.neutral, palette.surface, 0.25), ink: palette.muted };

  for (const cell of scene.cells) {
    const top = cell.row * ROW_HEIGHT - scene.scrollTop;
    if (top < -ROW_HEIGHT || top > scene.height) continue;
    const isFrame = cell.skip === null;
    const { fill, ink } = isFrame ? paintOf(cell.node, scene.isFaded(cell.node), palette) : merged;
    const width = cell.width > 3 ? cell.width - 1 : Math.max(cell.width - 0.4, 0.5);
    context.fillStyle = fill;
    context.beginPath();
    context.roundRect(cell.left, top, width, ROW_HEIGHT - 1, width > 8 ? 2.5 : 0);
    context.fill();
    if (scene.isOutlined(cell)) {
      context.strokeRect(cell.left + 0.75, top + 0.75, Math.max(width - 1.5, 0), ROW_HEIGHT - 2.5);
    }

    const room = width - 2 * PADDING;
    const letters = Math.floor(room / letter);
    if (letters < MIN_LETTERS) continue;
    const label = isFrame
      ? fitName(cell.node.name, letters)
      : letters < MERGED.length
        ? "more"
        : MERGED;
    context.fillStyle = ink;
    context.fillText(label, cell.left + PADDING, top + ROW_HEIGHT / 2, room);
  }
}
