import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { HeatMap } from "../api/types";
import { runShortcut } from "../components/keys";
import { Tooltip } from "../components/Tooltip";
import { clamp } from "../lib/clamp";
import { formatRate, formatValue } from "../lib/format";
import { mix, type Palette, ramp } from "../lib/palette";
import { formatRange, type Range, SECOND } from "../lib/time";
import { usePalette } from "../state/theme";
import { nudge } from "./brush";
import { prepareCanvas, useSize } from "./canvas";
import { useDrag } from "./drag";
import { boxOf, cellAt, type Grid, heatCeiling, rangeOfCells } from "./heat";
import { TimeAxis } from "./TimeAxis";

const SHADES = 32;

function draw(
  context: CanvasRenderingContext2D,
  { values, ceiling }: { values: readonly number[]; ceiling: number },
  grid: Grid,
  selection: Range | null,
  palette: Palette,
): void {
  const shades = Array.from({ length: SHADES + 1 }, (_, at) =>
    at === 0 ? mix(palette.surface, palette.grid, 0.6) : ramp(palette.heat, at / SHADES),
  );
  const faded = shades.map((shade) => mix(shade, palette.surface, 0.55));
  const gap = grid.width / grid.seconds >= 8 ? 1 : 0;
  const isSelected = (cell: number) => {
    const { from, to } = rangeOfCells(cell, cell, grid);
    return selection !== null && to > selection.from && from < selection.to;
  };
  values.forEach((value, cell) => {
    const { x, y, width, height } = boxOf(cell, grid);
    const shade = Math.ceil(clamp(value / ceiling, 0, 1) * SHADES);
    context.fillStyle = (!selection || isSelected(cell) ? shades : faded)[shade] ?? "";
    context.fillRect(x, y, width - gap, height);
  });

  context.fillStyle = palette.accent;
  values.forEach((_, cell) => {
    if (!isSelected(cell)) return;
    const { x, y, width, height } = boxOf(cell, grid);
    const row = cell % grid.rows;
    if (!isSelected(cell - grid.rows)) context.fillRect(x - 2, y, 2, height);
    if (!isSelected(cell + grid.rows)) context.fillRect(x + width - gap, y, 2, height);
    if (row === 0 || !isSelected(cell - 1))
      context.fillRect(x - 2, y + height - 1, width + 4 - gap, 2);
    if (row === grid.rows - 1 || !isSelected(cell + 1))
      context.fillRect(x - 2, y - 1, width + 4 - gap, 2);
  });
}

interface Props {
  map: HeatMap;
  selection: Range | null;
  onSelect: (range: Range | null) => void;
}

export function HeatChart({ map, selection, onSelect }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(box);
  const palette = usePalette();
  const { values, rows, type, unit } = map;
  const ceiling = useMemo(() => heatCeiling(values), [values]);
  const grid = useMemo(
    () => ({ ...size, from: Date.parse(map.from), seconds: values.length / rows, rows }),
    [size, map.from, values, rows],
  );
  const whole = rangeOfCells(0, values.length - 1, grid);
  const { pointer, handlers } = useDrag((start, end) => {
    const [one, other] = [cellAt(start, grid), cellAt(end, grid)];
    onSelect(one === other && selection ? null : rangeOfCells(one, other, grid));
  });
  const cell = pointer && cellAt(pointer.at, grid);
  const pointed =
    cell === null
      ? null
      : rangeOfCells(pointer?.start ? cellAt(pointer.start, grid) : cell, cell, grid);
  const { from, to } = (pointer?.start ? pointed : selection) ?? {};
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, grid);
    const shown = from === undefined || to === undefined ? null : { from, to };
    if (context) draw(context, { values, ceiling }, grid, shown, palette);
  }, [values, ceiling, grid, from, to, palette]);

  const onKeyDown = (event: KeyboardEvent) => {
    const move = (by: number) => () => onSelect(nudge(whole, selection, by, event.shiftKey));
    const [across, up] = [SECOND, SECOND / 10];
    runShortcut(event, {
      ArrowLeft: move(-across),
      ArrowRight: move(across),
      ArrowUp: move(up),
      ArrowDown: move(-up),
      Escape: () => onSelect(null),
    });
  };
  return (
    <div class="heat">
      <div class="offsets" aria-hidden="true">
        <span>1 s</span>
        <span>500 ms</span>
        <span>0</span>
      </div>
      <div
        class="cells"
        ref={box}
        tabIndex={0}
        role="application"
        aria-label="Heat map. Drag, or use the arrow keys and Shift, to select a patch."
        onKeyDown={onKeyDown}
        {...handlers}
      >
        <canvas ref={canvas} />
      </div>
      <TimeAxis range={whole} width={size.width} />
      <div class="scale">
        0
        <i style={{ background: `linear-gradient(to right, ${palette.heat.join(",")})` }} />
        {formatRate(ceiling * rows, type, unit)}
      </div>
      {pointer && pointed && (
        <Tooltip at={pointer.inWindow}>
          <b>{formatRange(pointed)}</b>
          {!pointer.start && <p>{formatValue(values[cell ?? 0] ?? 0, unit)}</p>}
        </Tooltip>
      )}
    </div>
  );
}
