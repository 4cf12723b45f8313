import { useApi } from "../api/request";
import { TimeChart } from "../charts/TimeChart";
import { Loaded } from "../components/Panel";
import { exactPattern } from "../flame/names";
import { decodeRange, encodeRange } from "../lib/time";
import { useWindowLabels, windowParams } from "../state/labels";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { filterKeys } from "../state/url";
import { Sheet } from "./Sheet";
import { SourceLines } from "./SourceLines";

function FunctionHistory({ scope }: { scope: Scope }) {
  const { state, window } = scope;
  const focus = [...state[filterKeys(state).focus], exactPattern(state.function)];
  const history = useApi("history", { ...windowParams(scope, useWindowLabels(scope), 60), focus });
  return (
    <section aria-label="History" class="history">
      <h3>Over time, with all that it calls</h3>
      <Loaded request={history}>
        {(answer) => (
          <TimeChart
            label="History of the function"
            history={answer}
            window={window}
            selection={decodeRange(state.selection)}
            onSelect={(range) => navigate({ selection: encodeRange(range) })}
          />
        )}
      </Loaded>
    </section>
  );
}

export function FunctionPanel({ scope }: { scope: Scope }) {
  const { params, state, view, catalog } = scope;
  const ofOneRun = view === "compare" && state.extra_file.length > 0;
  return (
    <Sheet params={params} state={state} note={ofOneRun ? `in ${catalog.title}` : ""}>
      {scope.timed && <FunctionHistory scope={scope} />}
      <SourceLines params={params} name={state.function} />
    </Sheet>
  );
}
