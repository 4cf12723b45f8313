import { useContext } from "preact/hooks";
import { useApi } from "../api/request";
import { isOneMoment, type Version } from "../charts/series";
import { TimeChart } from "../charts/TimeChart";
import { Select } from "../components/controls";
import { Card, Loaded } from "../components/Panel";
import { SelectorInput } from "../components/SelectorInput";
import { labelValue, withLabel } from "../lib/selector";
import { decodeRange, encodeRange } from "../lib/time";
import { useWindowLabels, windowParams } from "../state/labels";
import { OnlyOwnContext, usualGrouping } from "../state/own";
import type { Scope } from "../state/scope";
import { AddRuns, RunList, type Runs } from "./RunList";
import { SelectionChip } from "./Selection";
import { Trust } from "./Trust";

export interface SideProps {
  title: string;
  scope: Scope;
  versions: { label: string; versions: readonly Version[] };
  onChange: (change: { where?: string; selection?: string }) => void;
  /** Of a side that is made of files. */
  runs?: Runs | undefined;
}

/** Chooses the samples of one side of a comparison. */
export function CompareSide(props: SideProps) {
  const {
    title,
    scope,
    versions: { label, versions },
    onChange,
    runs,
  } = props;
  const several = runs && runs.files.length > 1 ? runs : null;
  const { state, window, catalog } = scope;
  const byCaller =
    useContext(OnlyOwnContext) === true ||
    (state.by || usualGrouping(scope.type.name)) === "caller";
  const labels = useWindowLabels(scope, "");
  const history = useApi("history", scope.timed ? windowParams(scope, labels, 120) : null);
  const timed =
    !several && scope.timed && (catalog.live || !history.data || !isOneMoment(history.data));

  const heading = (
    <>
      <h2>{title}</h2>
      {several && <span class="muted">the mean of {several.files.length} runs</span>}
      {!several && catalog.title !== "" && (
        <code class="clip muted" title={catalog.title}>
          {catalog.title}
        </code>
      )}
    </>
  );
  const tools = (
    <>
      {timed && (
        <SelectionChip text={state.selection} onClear={() => onChange({ selection: "" })} />
      )}
      {versions.length > 1 && (
        <Select
          label={label}
          value={labelValue(state.where, label) ?? ""}
          options={[["", "any"], ...versions.map(({ name }) => [name, name] as const)]}
          onChange={(name) => onChange({ where: withLabel(state.where, label, name || null) })}
        />
      )}
      {runs && <AddRuns {...runs} />}
    </>
  );
  return (
    <Card title={title} heading={heading} tools={tools} class="timeline side">
      <SelectorInput
        label={`${title} selector`}
        value={state.where}
        labels={labels}
        onApply={(where) => onChange({ where })}
      />
      {timed && (
        <Loaded request={history}>
          {(answer) => (
            <TimeChart
              label={`${title} timeline`}
              history={answer}
              window={window}
              selection={decodeRange(state.selection)}
              onSelect={(range) => onChange({ selection: encodeRange(range) })}
            />
          )}
        </Loaded>
      )}
      {several ? <RunList {...several} /> : <Trust params={scope.params} byCaller={byCaller} />}
    </Card>
  );
}
