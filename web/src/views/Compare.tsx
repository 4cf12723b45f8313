import { useState } from "preact/hooks";
import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { Select } from "../components/controls";
import { Icon } from "../components/Icon";
import { Card, Loaded } from "../components/Panel";
import { FlamePanel } from "../flame/FlamePanel";
import { SearchBox, ShapeToggles } from "../flame/FlameTools";
import { useFlameTree } from "../flame/useFlameTree";
import { VERSION_LABELS, withoutLabels } from "../lib/selector";
import { CompareSide, type SideProps } from "../panels/CompareSide";
import { DiffTable, Verdict } from "../panels/DiffTable";
import { groupingsOf } from "../panels/groupings";
import type { Runs } from "../panels/RunList";
import { useVersions, useWindowLabels } from "../state/labels";
import { navigate } from "../state/location";
import { useStackApi, usualGrouping } from "../state/own";
import type { Scope } from "../state/scope";
import { CompareChoices } from "./CompareChoices";
import {
  baseOf,
  columnOf,
  comparesColumns,
  hasBase,
  runOf,
  runsOf,
  type Side,
  startOver,
  swapSides,
  withRuns,
} from "./sides";

const SCALES = [
  ["", "typical function"],
  ["share", "total"],
  ["second", "elapsed time"],
  ["none", "nothing"],
] as const;

function StartOver({ scope }: { scope: Scope }) {
  return <button onClick={() => navigate(startOver(scope.state))}>Compare something else</button>;
}

function comparesWholeFiles({ state, catalog }: Scope): boolean {
  const times = state.range + state.selection + state.base_selection;
  return state.base_file !== "" && !catalog.live && times === "";
}

/** Without a base, the server compares the two columns of the file. */
function Difference({ scope, base }: { scope: Scope; base?: Scope }) {
  const { state } = scope;
  const [pointedAt, setPointedAt] = useState("");
  const params: Params = {
    ...scope.params,
    ...(base && {
      base_file: state.base_file,
      base_where: String(base.params.where) || "{}",
      base_from: base.params.from,
      base_to: base.params.to,
      extra_file: state.extra_file,
      base_extra_file: state.base_extra_file,
    }),
    // As for the command, a whole recording is a run from its start to its exit.
    ...(comparesWholeFiles(scope) && { from: "", to: "", base_from: "", base_to: "" }),
    scale: state.scale,
  };
  const by = state.by || usualGrouping(scope.type.name);
  const diff = useStackApi("diff", { ...params, by, n: 1000 });
  const tree = useFlameTree("diff_tree", params, state);
  const labels = useWindowLabels(scope);
  // The server falls back to another scale where the chosen one cannot be told.
  const scale = diff.loading || !diff.data ? state.scale : diff.data.scale;
  return (
    <>
      <div class="query">
        {diff.data && <Verdict diff={diff.data} />}
        <div class="tools">
          <Select
            label="Normalize by"
            hint="What is taken to be equal on both sides, so that more load is no change"
            value={scale === "typical" ? "" : scale}
            options={SCALES}
            onChange={(next) => navigate({ scale: next })}
          />
          {base && (!state.base_file || state.file) && (
            <button onClick={() => navigate(swapSides({ ...state, type: scope.type.name }))}>
              <Icon name="swap" />
              Swap
            </button>
          )}
          {base && <StartOver scope={scope} />}
        </div>
      </div>
      <div class="split">
        <Card
          title="Difference"
          heading={<SearchBox state={state} params={scope.params} />}
          tools={<ShapeToggles state={state} />}
        >
          <FlamePanel
            label="Differential flame graph"
            request={tree}
            state={state}
            pointedAt={pointedAt}
          />
        </Card>
        <DiffTable
          request={diff}
          by={by}
          groupings={groupingsOf(scope.type.name, labels)}
          state={state}
          onPoint={setPointedAt}
        />
      </div>
    </>
  );
}

export function Compare({ scope }: { scope: Scope }) {
  const { state } = scope;
  const versions = useVersions(scope, withoutLabels(state.where, VERSION_LABELS));
  const fileCatalog = useApi("catalog", state.base_file ? { file: state.base_file } : null);
  if (comparesColumns(scope)) return <Difference scope={columnOf(scope, "after")} />;
  if (!hasBase(state)) return <CompareChoices scope={scope} />;

  const runs = (side: Side, of: Scope): Runs => ({
    files: runsOf(state, side),
    paramsOf: (file) => runOf(of, file),
    onChange: (files) => navigate(withRuns(state, side, files)),
  });
  const sides = (catalog: Scope["catalog"]) => {
    const base = baseOf(scope, catalog);
    const changeBase: SideProps["onChange"] = ({ where, selection = state.base_selection }) =>
      navigate({
        base_where: where === undefined ? state.base_where : where || "{}",
        base_selection: selection,
      });
    return (
      <>
        <div class="pair">
          <CompareSide
            title="Base"
            scope={base}
            versions={state.base_file ? { label: "", versions: [] } : versions}
            onChange={changeBase}
            runs={state.base_file ? runs("base", base) : undefined}
          />
          <CompareSide
            title="New"
            scope={scope}
            versions={versions}
            onChange={navigate}
            runs={state.base_file && !scope.catalog.live ? runs("new", scope) : undefined}
          />
        </div>
        <Difference scope={scope} base={base} />
      </>
    );
  };
  if (!state.base_file) return sides(scope.catalog);
  return (
    <>
      {fileCatalog.error && (
        <div class="query">
          <StartOver scope={scope} />
        </div>
      )}
      <Loaded request={fileCatalog}>{sides}</Loaded>
    </>
  );
}
