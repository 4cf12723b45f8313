// How uPlot is set up to draw stacked steps over time.

import uPlot from "uplot";
import { mix, type Palette } from "../lib/palette";
import { DAY, formatClock, formatDay, MINUTE, type Range, SECOND, TICK_STEPS } from "../lib/time";
import { SANS, type Size } from "./canvas";
import { isThreadState, stateColor } from "./lanes";
import { type Lines, roundTop, stack } from "./series";

/** The margins around the plotted area, which the layers over it share. */
export const MARGIN = { top: 8, right: 12, bottom: 22, left: 84 };
const LETTER_PIXELS = 7;

/** A colour for each line. The states of threads have theirs, the same as in the lanes. */
export function lineColors(names: readonly string[], palette: Palette): string[] {
  if (names.every(isThreadState)) return names.map((state) => stateColor(state, palette));
  return names.map(
    (name, at) =>
      (name === "[other]" || name === "[none]" ? undefined : palette.series[at]) ?? palette.muted,
  );
}

export function formatTick(time: number, step: number): string {
  const clock = formatClock(time, step < SECOND);
  if (step >= DAY || clock === "00:00:00") return formatDay(time);
  return step >= MINUTE ? clock.slice(0, 5) : clock;
}

export interface PlotSpec {
  lines: Lines;
  window: Range;
  binary: boolean;
  palette: Palette;
  size: Size;
}

export function createPlot(parent: HTMLElement, spec: PlotSpec): uPlot {
  const { lines, window, palette } = spec;
  const stacked = stack(lines.lines);
  const peak = Math.max(0, ...stacked.flat().map((value) => value ?? 0));
  const top = roundTop(peak, spec.binary);
  const axis = { stroke: palette.muted, font: `11px ${SANS}`, ticks: { show: false } };
  const colors = lineColors(
    lines.lines.map(({ name }) => name),
    palette,
  );
  const options: uPlot.Options = {
    ...spec.size,
    ms: 1,
    padding: [MARGIN.top, MARGIN.right, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { range: [window.from, window.to] }, y: { range: [0, top] } },
    axes: [
      {
        ...axis,
        size: MARGIN.bottom,
        space: Math.min(spec.size.width / 5, 96),
        // uPlot's own jump from one minute to five, which can leave a single label.
        incrs: TICK_STEPS,
        grid: { show: false },
        // A label at the right edge would be cut in half.
        values: (plot, times, _axis, _space, step) =>
          times.map((time) => {
            const label = formatTick(time, step);
            const room = plot.valToPos(window.to, "x") - plot.valToPos(time, "x") + MARGIN.right;
            return room < (label.length * LETTER_PIXELS) / 2 ? null : label;
          }),
      },
      {
        ...axis,
        size: MARGIN.left,
        grid: { stroke: palette.grid, width: 1 },
        splits: peak > 0 ? [0, top / 2, top] : [0],
        values: (_plot, values) => values.map(lines.format),
      },
    ],
    // The highest is drawn first, and each lower one covers its foot.
    series: [
      {},
      ...colors.reverse().map((color) => ({
        stroke: color,
        fill: mix(color, palette.surface, colors.length > 1 ? 0.45 : 0.8),
        width: colors.length > 1 ? 1 : 1.5,
        points: { show: false },
        paths: uPlot.paths.stepped?.({ align: 1 }),
      })),
    ],
  };
  // One more point ends the last step.
  const times = [...lines.times, (lines.times.at(-1) ?? window.to) + lines.step];
  const ended = stacked.reverse().map((values) => [...values, values.at(-1) ?? null]);
  return new uPlot(options, [times, ...ended], parent);
}
