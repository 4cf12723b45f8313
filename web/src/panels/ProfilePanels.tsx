import { useContext, useMemo, useState } from "preact/hooks";
import type { Params } from "../api/types";
import { Card } from "../components/Panel";
import { FlamePanel } from "../flame/FlamePanel";
import { SearchBox, ShapeToggles } from "../flame/FlameTools";
import { kindsByName } from "../flame/tree";
import { useFlameTree } from "../flame/useFlameTree";
import type { Labels } from "../lib/selector";
import { OnlyOwnContext, usualGrouping } from "../state/own";
import type { State } from "../state/url";
import { TopTable } from "./TopTable";
import { Trust } from "./Trust";

interface Props {
  params: Params;
  state: State;
  /** The table ranks functions, and offers nothing else. */
  plain?: boolean;
  /** Of the samples. The table can rank by some of them. */
  labels?: Labels;
}

/** One profile: how good it is, its flame graph, and its table. */
export function ProfilePanels({ params, state, plain, labels }: Props) {
  const usual = plain ? null : usualGrouping(String(params.type));
  const onlyOwn = useContext(OnlyOwnContext) === true;
  const request = useFlameTree("tree", params, state);
  const tree = request.data?.tree;
  const kinds = useMemo(() => tree && kindsByName(tree), [tree]);
  const [pointedAt, setPointedAt] = useState("");
  return (
    <>
      <Trust params={params} byCaller={onlyOwn || (state.by || usual) === "caller"} />
      <div class="split">
        <Card
          title="Flame graph"
          heading={<SearchBox state={state} params={params} />}
          tools={<ShapeToggles state={state} resetsFilters={plain} />}
        >
          <FlamePanel label="Flame graph" request={request} state={state} pointedAt={pointedAt} />
        </Card>
        <TopTable
          params={params}
          state={state}
          usual={usual}
          labels={labels}
          kinds={kinds}
          onPoint={setPointedAt}
        />
      </div>
    </>
  );
}
