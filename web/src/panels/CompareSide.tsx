import { useApi } from "../api/request";
import { isOneMoment, type Version } from "../charts/series";
import { TimeChart } from "../charts/TimeChart";
import { Select } from "../components/controls";
import { Card, Loaded } from "../components/Panel";
import { SelectorInput } from "../components/SelectorInput";
import { labelValue, withLabel } from "../lib/selector";
import { decodeRange, encodeRange } from "../lib/time";
import { useWindowLabels, windowParams } from "../state/labels";
import type { Scope } from "../state/scope";
import { SelectionChip } from "./Selection";
import { Trust } from "./Trust";

export interface SideProps {
  title: string;
  scope: Scope;
  versions: { label: string; versions: readonly Version[] };
  onChange: (change: { where?: string; selection?: string }) => void;
}

/** Chooses the samples of one side of a comparison. */
export function CompareSide({ title, scope, versions: { label, versions }, onChange }: SideProps) {
  const { state, window, catalog } = scope;
  const labels = useWindowLabels(scope, "");
  const history = useApi("history", scope.timed ? windowParams(scope, labels, 120) : null);
  const timed = scope.timed && (catalog.live || !history.data || !isOneMoment(history.data));

  const heading = (
    <>
      <h2>{title}</h2>
      {catalog.title !== "" && (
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
      <Trust params={scope.params} />
    </Card>
  );
}
