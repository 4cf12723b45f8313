import { useMemo, useState } from "preact/hooks";
import type { Params } from "../api/types";
import { Card } from "../components/Panel";
import { FlamePanel } from "../flame/FlamePanel";
import { SearchBox, ShapeToggles } from "../flame/FlameTools";
import { kindsByName } from "../flame/tree";
import { useFlameTree } from "../flame/useFlameTree";
import type { State } from "../state/url";
import { TopTable } from "./TopTable";
import { Trust } from "./Trust";

interface Props {
  params: Params;
  state: State;
  /** The table ranks functions, and offers nothing else. */
  plain?: boolean;
}

/** One profile: how good it is, its flame graph, and its table. */
export function ProfilePanels({ params, state, plain }: Props) {
  // Every wait ends in the scheduler, and every allocation in the allocator.
  const indirect = /^(offcpu|runqueue|wall|lock|alloc|heap)/.test(String(params.type));
  const usual = plain ? null : indirect ? "caller" : "function";
  const request = useFlameTree("tree", params, state);
  const tree = request.data?.tree;
  const kinds = useMemo(() => tree && kindsByName(tree), [tree]);
  const [pointedAt, setPointedAt] = useState("");
  return (
    <>
      <Trust params={params} byCaller={(state.by || usual) === "caller"} />
      <div class="split">
        <Card
          title="Flame graph"
          heading={<SearchBox state={state} params={params} />}
          tools={<ShapeToggles state={state} />}
        >
          <FlamePanel label="Flame graph" request={request} state={state} pointedAt={pointedAt} />
        </Card>
        <TopTable
          params={params}
          state={state}
          usual={usual}
          kinds={kinds}
          onPoint={setPointedAt}
        />
      </div>
    </>
  );
}
