import type { Params, Tree } from "../api/types";
import { Loaded } from "../components/Panel";
import { type Column, ShareBar, Table } from "../components/Table";
import { buildTree } from "../flame/tree";
import { formatValue } from "../lib/format";
import { useStackApi } from "../state/own";
import { FunctionName } from "./FunctionName";

interface Row {
  /** Null for the function's own part. */
  name: string | null;
  total: number;
}

function CallTable({ tree, callers }: { tree: Tree; callers: boolean }) {
  const { root } = buildTree(tree);
  const own = root.self === 0 ? [] : [{ name: null, total: root.self }];
  const rows: Row[] = [...root.children, ...own].sort((left, right) => right.total - left.total);
  const columns: Column<Row>[] = [
    {
      key: "name",
      title: callers ? "Called by" : "Calls",
      class: "name",
      cell: ({ name }) =>
        name === null ? (
          <span class="muted">{callers ? "nothing: it is a root" : "its own code"}</span>
        ) : (
          <FunctionName name={name} />
        ),
    },
    {
      key: "share",
      title: "Of its total",
      hint: "Of this function's total",
      class: "bars",
      cell: ({ total }) => (
        <ShareBar
          share={{ value: total / root.total, low: null, high: null }}
          most={1}
          amount={formatValue(total, tree.unit)}
        />
      ),
    },
  ];
  return <Table rows={rows} columns={columns} />;
}

/** The direct callers of a function, or its callees. */
export function Calls({
  params,
  name,
  callers,
}: {
  params: Params;
  name: string;
  callers: boolean;
}) {
  const tree = useStackApi("tree", {
    ...params,
    function: name,
    inverted: callers,
    max_depth: 1,
    max_nodes: 1000,
  });
  return (
    <section aria-label={callers ? "Callers" : "Callees"}>
      <Loaded request={tree}>{(answer) => <CallTable tree={answer} callers={callers} />}</Loaded>
    </section>
  );
}
