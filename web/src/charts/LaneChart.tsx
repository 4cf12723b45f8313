import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Lane } from "../api/types";
import { Facts, Tooltip } from "../components/Tooltip";
import { formatShare } from "../lib/format";
import type { Palette } from "../lib/palette";
import type { Range } from "../lib/time";
import { usePalette } from "../state/theme";
import { brush } from "./brush";
import { type Point, prepareCanvas, type Size, useSize } from "./canvas";
import { isClick, useDrag } from "./drag";
import { sharesByStep, STATE_NAMES, stateColor, STATES } from "./lanes";
import { Selected } from "./Selected";

function draw(
  context: CanvasRenderingContext2D,
  byStep: readonly number[][],
  { width, height }: Size,
  palette: Palette,
): void {
  const colors = STATES.map((state) => stateColor(state, palette));
  const edge = (at: number) => Math.round((at * width) / byStep.length);
  byStep.forEach((shares, at) => {
    let bottom = height;
    shares.forEach((share, state) => {
      context.fillStyle = colors[state] ?? "";
      context.fillRect(edge(at), bottom, edge(at + 1) - edge(at), -share * height);
      bottom -= share * height;
    });
  });
}

interface Props {
  lane: Lane;
  span: Range;
  step: number;
  selection: Range | null;
  /** Null for a click, which chooses the thread alone. */
  onSelect: (range: Range | null) => void;
}

/** One thread's states over time. */
export function LaneChart({ lane, span, step, selection, onSelect }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(box);
  const palette = usePalette();
  const byStep = useMemo(() => sharesByStep(lane, step * 1e6), [lane, step]);
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, size);
    if (context) draw(context, byStep, size, palette);
  }, [byStep, size, palette]);

  const dragged = (start: Point, end: Point) =>
    brush(span, step, start.x / size.width, end.x / size.width);
  const { pointer, handlers } = useDrag((start, end) =>
    onSelect(isClick(start, end) ? null : dragged(start, end)),
  );
  const shown = pointer?.start ? dragged(pointer.start, pointer.at) : selection;
  const shares = pointer && byStep[Math.floor((pointer.at.x / size.width) * byStep.length)];
  return (
    <div class="strip" ref={box} {...handlers}>
      <canvas ref={canvas} />
      <Selected range={shown} window={span} />
      {pointer && shares && (
        <Tooltip at={pointer.inWindow}>
          <b>{lane.thread || lane.tid}</b>
          <Facts
            rows={STATES.map((each, at) => [
              STATE_NAMES[each],
              `about ${formatShare(shares[at] ?? 0)}`,
            ])}
          />
        </Tooltip>
      )}
    </div>
  );
}
