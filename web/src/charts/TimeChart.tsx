import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { History } from "../api/types";
import { Swatch } from "../components/controls";
import { runShortcut } from "../components/keys";
import { Facts, Tooltip } from "../components/Tooltip";
import { shorten } from "../lib/format";
import { formatRange, type Range } from "../lib/time";
import { usePalette } from "../state/theme";
import { brush, nudge, positionOf, timeAt } from "./brush";
import { type Point, useSize } from "./canvas";
import { isClick, useDrag } from "./drag";
import { createPlot, lineColors, MARGIN } from "./plot";
import { Selected } from "./Selected";
import { type Lines, type Mark, spaceMarks, toLines } from "./series";

interface Props {
  label: string;
  history: History;
  window: Range;
  selection: Range | null;
  marks?: readonly Mark[];
  /** Null when a click clears the selection. */
  onSelect: (range: Range | null) => void;
}

/** Past this position, a mark's name goes to the left of its line. */
const LATE = 0.8;
const MARK_PIXELS = 90;

function EventMark({ name, position }: { name: string; position: number }) {
  return (
    <div class={position > LATE ? "mark late" : "mark"} style={{ left: `${position * 100}%` }}>
      {name && <span>{shorten(name, 16)}</span>}
    </div>
  );
}

function StepFacts({ lines, time }: { lines: Lines; time: number }) {
  const colors = lineColors(
    lines.lines.map(({ name }) => name),
    usePalette(),
  );
  const at = Math.floor((time - (lines.times[0] ?? 0)) / lines.step);
  const from = lines.times[at] ?? time;
  const rows = lines.lines.flatMap(({ name, values }, line) => {
    const value = values[at] ?? null;
    if (value === null || (value === 0 && lines.lines.length > 1)) return [];
    const swatch = <Swatch color={colors[line] ?? ""} />;
    return [[[swatch, shorten(name, 40)], lines.format(value)] as const];
  });
  return (
    <>
      <b>{formatRange({ from, to: from + lines.step })}</b>
      <Facts rows={rows} />
    </>
  );
}

export function TimeChart({ label, history, window, selection, marks = [], onSelect }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const plotBox = useRef<HTMLDivElement>(null);
  const size = useSize(box);
  const palette = usePalette();
  const lines = useMemo(() => toLines(history), [history]);
  const { from, to } = window;
  const binary = history.unit === "bytes";
  useLayoutEffect(() => {
    if (!plotBox.current || size.width === 0) return undefined;
    const plot = createPlot(plotBox.current, {
      lines,
      window: { from, to },
      binary,
      palette,
      size,
    });
    return () => plot.destroy();
  }, [lines, from, to, binary, palette, size]);

  const width = size.width - MARGIN.left - MARGIN.right;
  const dragged = (start: Point, end: Point) =>
    brush(window, lines.step, start.x / width, end.x / width);
  const { pointer, handlers } = useDrag((start, end) => {
    const clears = selection !== null && isClick(start, end);
    onSelect(clears ? null : dragged(start, end));
  });
  const shown = pointer?.start ? dragged(pointer.start, pointer.at) : selection;
  const onKeyDown = (event: KeyboardEvent) => {
    const stride = lines.step * Math.ceil(lines.times.length / 30);
    const move = (by: number) => () => onSelect(nudge(window, selection, by, event.shiftKey));
    runShortcut(event, {
      ArrowLeft: move(-stride),
      ArrowRight: move(stride),
      Escape: () => onSelect(null),
    });
  };

  return (
    <div class="chart" ref={box}>
      <div ref={plotBox} />
      <div
        class="over"
        style={{ inset: `${MARGIN.top}px ${MARGIN.right}px ${MARGIN.bottom}px ${MARGIN.left}px` }}
        tabIndex={0}
        role="application"
        aria-label={`${label}. Drag, or use the arrow keys and Shift, to select a time.`}
        onKeyDown={onKeyDown}
        {...handlers}
      >
        <Selected range={shown} window={window} />
        {spaceMarks(marks, ((to - from) * MARK_PIXELS) / width).map(({ name, time }, at) => (
          <EventMark key={at} name={name} position={positionOf(window, time)} />
        ))}
        {pointer && (
          <div class="hair" style={{ left: `${pointer.at.x}px` }} hidden={!!pointer.start} />
        )}
      </div>
      {pointer && (
        <Tooltip at={pointer.inWindow}>
          {pointer.start && shown ? (
            <b>{formatRange(shown)}</b>
          ) : (
            <StepFacts lines={lines} time={timeAt(window, pointer.at.x / width)} />
          )}
        </Tooltip>
      )}
    </div>
  );
}
