import { useState } from "preact/hooks";
import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { Chip, Select } from "../components/controls";
import { Icon } from "../components/Icon";
import { Card, Loaded } from "../components/Panel";
import { FlamePanel } from "../flame/FlamePanel";
import { SearchBox, ShapeToggles } from "../flame/FlameTools";
import { useFlameTree } from "../flame/useFlameTree";
import { withoutLabels } from "../lib/selector";
import { CompareSide, type SideProps } from "../panels/CompareSide";
import { DiffTable, Verdict } from "../panels/DiffTable";
import { useVersions, VERSION_LABELS } from "../state/labels";
import { navigate } from "../state/location";
import { useStackApi, usualGrouping } from "../state/own";
import { resolveScope, type Scope } from "../state/scope";
import { CompareChoices } from "./CompareChoices";
import { hasBase, swapSides } from "./sides";

const SCALES = [
  ["", "typical function"],
  ["share", "total"],
  ["second", "elapsed time"],
  ["none", "nothing"],
] as const;

function Difference({ scope, base }: { scope: Scope; base: Scope }) {
  const { state } = scope;
  const [pointedAt, setPointedAt] = useState("");
  const params: Params = {
    ...scope.params,
    base_file: state.base_file,
    base_where: String(base.params.where) || "{}",
    base_from: base.params.from,
    base_to: base.params.to,
    scale: state.scale,
  };
  const by = state.by || usualGrouping(scope.type.name);
  const diff = useStackApi("diff", { ...params, by, n: 1000 });
  const tree = useFlameTree("diff_tree", params, state);
  return (
    <>
      <div class="query">
        {diff.data && <Verdict diff={diff.data} />}
        <div class="tools">
          {state.base_file && (
            <Chip
              label="Base file"
              onRemove={() => navigate({ base_file: "", base_where: "", base_selection: "" })}
            >
              {base.catalog.title}
            </Chip>
          )}
          <Select
            label="Normalize by"
            hint="What is taken to be equal on both sides, so that more load is no change"
            value={state.scale}
            options={SCALES}
            onChange={(scale) => navigate({ scale })}
          />
          {(!state.base_file || state.file) && (
            <button onClick={() => navigate(swapSides(state))}>
              <Icon name="swap" />
              Swap
            </button>
          )}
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
        <DiffTable request={diff} by={by} state={state} onPoint={setPointedAt} />
      </div>
    </>
  );
}

export function Compare({ scope }: { scope: Scope }) {
  const { state, origin } = scope;
  const versions = useVersions(scope, withoutLabels(state.where, VERSION_LABELS));
  const fileCatalog = useApi("catalog", state.base_file ? { file: state.base_file } : null);
  if (!hasBase(state)) return <CompareChoices scope={scope} />;

  const sides = (catalog: Scope["catalog"]) => {
    const own = state.base_file
      ? { file: state.base_file, range: "", where: state.base_where }
      : { where: state.base_where || state.where };
    const base = resolveScope(
      { ...state, ...own, type: scope.type.name, selection: state.base_selection },
      catalog,
      String(origin.snapshot),
    );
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
          />
          <CompareSide title="New" scope={scope} versions={versions} onChange={navigate} />
        </div>
        <Difference scope={scope} base={base} />
      </>
    );
  };
  return state.base_file ? <Loaded request={fileCatalog}>{sides}</Loaded> : sides(scope.catalog);
}
