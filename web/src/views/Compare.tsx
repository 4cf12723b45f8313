import { useState } from "preact/hooks";
import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { Chip, Select } from "../components/controls";
import { Icon } from "../components/Icon";
import { Card, Empty, Loaded } from "../components/Panel";
import { FlamePanel } from "../flame/FlamePanel";
import { SearchBox, ShapeToggles } from "../flame/FlameTools";
import { withoutLabels } from "../lib/selector";
import { decodeRange } from "../lib/time";
import { CompareSide, type SideProps } from "../panels/CompareSide";
import { DiffTable, Verdict } from "../panels/DiffTable";
import { useVersions, VERSION_LABELS } from "../state/labels";
import { navigate } from "../state/location";
import { resolveScope, type Scope } from "../state/scope";
import type { Change } from "../state/url";
import { beforeAndAfter, hasBase, lastDeploy, swapSides } from "./sides";

const SCALES = [
  ["", "the typical function"],
  ["share", "the total"],
  ["second", "the time"],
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
  const diff = useApi("diff", { ...params, n: 1000 });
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
            label="Hold equal"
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
            route="diff_tree"
            params={params}
            state={state}
            pointedAt={pointedAt}
          />
        </Card>
        <DiffTable request={diff} state={state} onPoint={setPointedAt} />
      </div>
    </>
  );
}

function Choices({ scope, deploy }: { scope: Scope; deploy: Change | null }) {
  const selection = decodeRange(scope.state.selection);
  const choice = (title: string, text: string, action: (() => void) | null) => (
    <button class="choice" disabled={!action} onClick={action ?? undefined}>
      <b>{title}</b>
      <span>{text}</span>
    </button>
  );
  return (
    <Empty title="What should be compared?">
      <div class="choices">
        {choice(
          "The last deploy",
          deploy
            ? "The newest version against the one before it"
            : "Choose a service that has run in two versions",
          deploy && (() => navigate(deploy)),
        )}
        {choice(
          "Two times",
          selection ? "The selection against the time before it" : "Drag out each on a timeline",
          scope.timed ? () => navigate(beforeAndAfter(scope.window, selection)) : null,
        )}
        {choice("Two selectors", "Such as one host against another", () =>
          navigate({ base_where: scope.state.where || "{}" }),
        )}
        {choice("A file", "Any profile as the base", () =>
          document.getElementById("file-input")?.click(),
        )}
      </div>
    </Empty>
  );
}

export function Compare({ scope }: { scope: Scope }) {
  const { state, origin } = scope;
  const versions = useVersions(scope, withoutLabels(state.where, VERSION_LABELS));
  const fileCatalog = useApi("catalog", state.base_file ? { file: state.base_file } : null);
  if (!hasBase(state))
    return (
      <Choices scope={scope} deploy={lastDeploy(state.where, versions.label, versions.versions)} />
    );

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
