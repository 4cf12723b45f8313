import { useRef } from "preact/hooks";
import { useApi } from "../api/request";
import type { Lane, Threads } from "../api/types";
import { useSize } from "../charts/canvas";
import { LaneChart } from "../charts/LaneChart";
import {
  sharesByStep,
  STATE_NAMES,
  stateColor,
  STATES,
  stateToShow,
  type ThreadState,
  timeIn,
} from "../charts/lanes";
import { TimeAxis } from "../charts/TimeAxis";
import { Chip, Legend } from "../components/controls";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { formatCount, formatValue } from "../lib/format";
import { chooseStep, decodeRange, encodeRange, type Range, rangeParams } from "../lib/time";
import { ProfilePanels } from "../panels/ProfilePanels";
import { SelectionTools } from "../panels/Selection";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { usePalette } from "../state/theme";
import type { Change } from "../state/url";

const MAX_LANES = 100;

const SHOWN_BY: Record<ThreadState, Change> = {
  running: { type: "cpu" },
  runnable: { type: "runqueue" },
  blocked: { type: "offcpu" },
  idle: { type: "offcpu", idle: true },
};

function statesShown({ type, state }: Scope): ThreadState[] {
  return STATES.filter(
    (each) =>
      (type.name === "wall" || SHOWN_BY[each].type === type.name) &&
      (each !== "idle" || state.idle),
  );
}

function Lanes({ answer, scope }: { answer: Threads; scope: Scope }) {
  const { state } = scope;
  const axis = useRef<HTMLDivElement>(null);
  const { width } = useSize(axis);
  const palette = usePalette();
  const [from, step] = [Date.parse(answer.from), answer.step_seconds * 1000];
  const span = { from, to: from + step * (answer.threads[0]?.running.length ?? 0) };
  const states = answer.waits ? STATES : STATES.slice(0, 1);
  const left = answer.thread_count - answer.threads.length;
  // A thread that only waited has no CPU samples, so the type follows what it did.
  const choose = (lane: Lane, range: Range | null) => {
    const { from: start, to: end } = range ?? span;
    const steps = sharesByStep(lane, step * 1e6).filter(
      (_, at) => from + (at + 1) * step > start && from + at * step < end,
    );
    const other = stateToShow(steps, statesShown(scope));
    navigate({ thread: lane.tid, selection: encodeRange(range), ...(other && SHOWN_BY[other]) });
  };
  return (
    <>
      <div class="lanes scroll">
        <div class="lane heading">
          <p>
            Thread <span class="wide-only">ID</span>
          </p>
          <div ref={axis}>
            <TimeAxis range={span} width={width} />
          </div>
          <span class="wide-only">Running</span>
        </div>
        {answer.threads.map((lane, at) => (
          <div class="lane" key={at} aria-current={lane.tid !== "" && lane.tid === state.thread}>
            <button
              title={`${lane.service}, thread ${lane.tid} ${lane.thread}`}
              onClick={() =>
                lane.tid === state.thread
                  ? navigate({ thread: "" })
                  : choose(lane, decodeRange(state.selection))
              }
            >
              <span class="clip">{lane.thread || lane.service}</span>
              <small>{lane.tid}</small>
            </button>
            <LaneChart
              lane={lane}
              span={span}
              step={step}
              selection={decodeRange(state.selection)}
              onSelect={(range) => choose(lane, range)}
            />
            <span class="wide-only" title="Estimated time running">
              ≈ {formatValue(timeIn(lane, "running"), "nanoseconds")}
            </span>
          </div>
        ))}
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
  const step = `${chooseStep(window, Math.min(innerWidth / 5, 200), 50)}ms`;
  const request = useApi("threads", {
    ...scope.origin,
    ...rangeParams(window),
    where: state.where,
    step,
    n: MAX_LANES,
  });
  const tools = (
    <>
      {state.thread && (
        <Chip label="Thread" onRemove={() => navigate({ thread: "" })}>
          {state.thread}
        </Chip>
      )}
      {(state.selection !== "" || request.data?.threads.length !== 0) && (
        <SelectionTools selection={state.selection} />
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
                <Lanes answer={answer} scope={scope} />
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
