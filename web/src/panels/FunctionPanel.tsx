import { useMemo } from "preact/hooks";
import { type Request, useApi } from "../api/request";
import type { History } from "../api/types";
import { subtract } from "../charts/series";
import { TimeChart } from "../charts/TimeChart";
import { Loaded } from "../components/Panel";
import { anyOf, exactPattern } from "../flame/names";
import { decodeRange, encodeRange } from "../lib/time";
import { useWindowLabels, windowParams } from "../state/labels";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { Sheet } from "./Sheet";
import { SourceLines } from "./SourceLines";

/** A query takes one focus, so the stacks outside the user's are asked for and taken away. */
function useFunctionHistory(scope: Scope): Request<History> {
  const focus = exactPattern(scope.state.function);
  const params = { ...windowParams(scope, useWindowLabels(scope), 60), focus };
  const outer = String(scope.params.focus);
  const isNarrowed = outer !== "" && outer !== focus;
  const ignore = anyOf([String(scope.params.ignore), outer]);
  const whole = useApi("history", params);
  const outside = useApi("history", isNarrowed ? { ...params, ignore } : null);
  const loading = whole.loading || outside.loading;
  const data = useMemo(
    () => (!loading && whole.data && outside.data ? subtract(whole.data, outside.data) : null),
    [loading, whole.data, outside.data],
  );
  return isNarrowed ? { ...whole, data, loading, error: whole.error ?? outside.error } : whole;
}

function FunctionHistory({ scope }: { scope: Scope }) {
  const { state, window } = scope;
  const history = useFunctionHistory(scope);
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
