import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useApi } from "../api/request";
import type { Lane, Threads } from "../api/types";
import { brush, positionOf } from "../charts/brush";
import { type Point, prepareCanvas, useSize } from "../charts/canvas";
import { useDrag } from "../charts/drag";
import { sharesByStep, stateColor, STATES, timeIn } from "../charts/lanes";
import { TimeAxis } from "../charts/TimeAxis";
import { Chip, Legend } from "../components/controls";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { Facts, Tooltip } from "../components/Tooltip";
import { formatCount, formatShare, formatValue } from "../lib/format";
import { chooseStep, decodeRange, encodeRange, type Range, rangeParams } from "../lib/time";
import { ProfilePanels } from "../panels/ProfilePanels";
import { SelectionChip } from "../panels/Timeline";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { usePalette } from "../state/theme";
import type { State } from "../state/url";

const MOST_LANES = 100;
const STATE_NAMES = { running: "Running", runnable: "Waiting for a CPU", blocked: "Blocked" };

interface LaneProps {
  lane: Lane;
  span: Range;
  step: number;
  state: State;
}

function Track({ lane, span, step, state }: LaneProps) {
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(box);
  const palette = usePalette();
  const byStep = useMemo(() => sharesByStep(lane, step * 1e6), [lane, step]);
  const steps = byStep.length;
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, size);
    const edge = (at: number) => Math.round((at * size.width) / steps);
    for (let at = 0; context && at < steps; at++) {
      let bottom = size.height;
      byStep[at]?.forEach((share, which) => {
        context.fillStyle = stateColor(STATES[which] ?? "blocked", palette);
        context.fillRect(edge(at), bottom, edge(at + 1) - edge(at), -share * size.height);
        bottom -= share * size.height;
      });
    }
  }, [byStep, size, steps, palette]);

  const dragged = (start: Point, end: Point) =>
    brush(span, step, start.x / size.width, end.x / size.width);
  const { pointer, handlers } = useDrag((start, end) => {
    const selection = Math.abs(end.x - start.x) < 4 ? "" : encodeRange(dragged(start, end));
    navigate({ thread: lane.tid, selection });
  });
  const shown = pointer?.start ? dragged(pointer.start, pointer.at) : decodeRange(state.selection);
  const shares = pointer && byStep[Math.floor((pointer.at.x / size.width) * steps)];
  return (
    <div class="strip" ref={box} {...handlers}>
      <canvas ref={canvas} />
      {shown && (
        <div
          class="selection"
          style={{
            left: `${positionOf(span, shown.from) * 100}%`,
            right: `${100 - positionOf(span, shown.to) * 100}%`,
          }}
        />
      )}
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

function Lanes({ answer, state }: { answer: Threads; state: State }) {
  const axis = useRef<HTMLDivElement>(null);
  const { width } = useSize(axis);
  const palette = usePalette();
  const [from, step] = [Date.parse(answer.from), answer.step_seconds * 1000];
  const span = { from, to: from + step * (answer.threads[0]?.running.length ?? 0) };
  const states = answer.waits ? STATES : STATES.slice(0, 1);
  const left = answer.thread_count - answer.threads.length;
  return (
    <>
      <div class="lanes scroll">
        {answer.threads.map((lane, at) => (
          <div class="lane" key={at} aria-current={lane.tid === state.thread}>
            <button
              title={`${lane.service}, thread ${lane.tid}`}
              onClick={() => navigate({ thread: lane.tid === state.thread ? "" : lane.tid })}
            >
              <span class="clip">{lane.thread || lane.service}</span>
              <small>{lane.tid}</small>
            </button>
            <Track lane={lane} span={span} step={step} state={state} />
            <span class="wide-only" title="Estimated time running">
              ≈ {formatValue(timeIn(lane, "running"), "nanoseconds")}
            </span>
          </div>
        ))}
      </div>
      <div class="lane">
        <span />
        <div ref={axis}>
          <TimeAxis range={span} width={width} />
        </div>
      </div>
      <footer>
        <Legend entries={states.map((each) => [STATE_NAMES[each], stateColor(each, palette)])} />
        <span class="muted">
          Estimated from samples, in steps of {formatValue(step, "milliseconds")}.
          {!answer.waits && " Waiting was not collected; add -t all."}
          {left > 0 &&
            ` ${formatCount(left, "quieter thread")} left out; filter by label to see them.`}
        </span>
      </footer>
    </>
  );
}

export function ThreadsView({ scope }: { scope: Scope }) {
  const { state, window } = scope;
  const step = `${chooseStep(window, 200, 50)}ms`;
  const request = useApi("threads", {
    ...scope.origin,
    ...rangeParams(window),
    where: state.where,
    step,
    n: MOST_LANES,
  });
  const tools = (
    <>
      {state.thread && (
        <Chip label="Thread" onRemove={() => navigate({ thread: "" })}>
          {state.thread}
        </Chip>
      )}
      <SelectionChip text={state.selection} onClear={() => navigate({ selection: "" })} />
      {state.selection && (
        <button onClick={() => navigate({ range: state.selection, selection: "" })}>Zoom in</button>
      )}
    </>
  );
  return (
    <>
      <Card title="Threads" tools={tools}>
        <Loaded request={request}>
          {(answer) =>
            answer.threads.length > 0 ? (
              <>
                <Notes notes={answer.notes} />
                <Lanes answer={answer} state={state} />
              </>
            ) : (
              <Empty title="No threads">
                <Notes notes={answer.notes} />
              </Empty>
            )
          }
        </Loaded>
      </Card>
      <ProfilePanels params={scope.params} state={state} />
    </>
  );
}
