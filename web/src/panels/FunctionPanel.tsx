import { useApi } from "../api/request";
import { TimeChart } from "../charts/TimeChart";
import { Loaded } from "../components/Panel";
import { exactPattern } from "../flame/names";
import { decodeRange, encodeRange } from "../lib/time";
import { useWindowLabels, windowParams } from "../state/labels";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { Sheet } from "./Sheet";
import { SourceLines } from "./SourceLines";

function FunctionHistory({ scope }: { scope: Scope }) {
  const { state, window } = scope;
  const history = useApi("history", {
    ...windowParams(scope, useWindowLabels(scope), 60),
    focus: exactPattern(state.function),
  });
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
  const { params, state } = scope;
  return (
    <Sheet params={params} state={state}>
      {scope.timed && <FunctionHistory scope={scope} />}
      <SourceLines params={params} name={state.function} />
    </Sheet>
  );
}
