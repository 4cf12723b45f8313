import { useApi } from "../api/request";
import type { Params, TopRow } from "../api/types";
import { Card, Empty, Loaded } from "../components/Panel";
import { type Column, largestShare, ShareBar, Table } from "../components/Table";
import { useServerPattern } from "../flame/FlameTools";
import { formatCount, formatValue } from "../lib/format";
import { amend, navigate } from "../state/location";
import type { State } from "../state/url";
import { FunctionName } from "./FunctionName";

const MOST_ROWS = 1000;

function columnsOf(rows: readonly TopRow[], unit: string): Column<TopRow>[] {
  const shares = (key: "self" | "total", title: string, hint: string): Column<TopRow> => {
    const most = largestShare(rows.map((row) => row[`${key}_share`]));
    return {
      key,
      title,
      hint,
      class: "bars",
      order: (row) => row[key],
      cell: (row) => (
        <ShareBar
          share={row[`${key}_share`]}
          most={most}
          kind={row.kind}
          amount={formatValue(row[key], unit)}
        />
      ),
    };
  };
  return [
    {
      key: "name",
      title: "Function",
      class: "name",
      order: (row) => row.name,
      cell: (row) => <FunctionName name={row.name} />,
    },
    shares("self", "Self", "In the function itself. Whiskers span the 95% interval."),
    shares("total", "Total", "In the function and all that it calls"),
  ];
}

interface Props {
  params: Params;
  state: State;
  onPoint: (name: string) => void;
}

export function TopTable({ params, state, onPoint }: Props) {
  const sort = state.sort || "self";
  // The server picks the rows, since those with the largest totals may have no self at all.
  const by_total = sort.endsWith("total");
  const top = useApi("top", {
    ...params,
    n: MOST_ROWS,
    by_total,
    match: useServerPattern(state.search),
  });
  const { rows = [], row_count: count = 0 } = top.data ?? {};
  const shown = rows.length < count ? `${formatCount(rows.length)} of ` : "";
  return (
    <Card
      title="Functions"
      class="functions"
      tools={count > 0 && <span class="muted">{shown + formatCount(count)}</span>}
    >
      <Loaded request={top}>
        {({ unit }) =>
          rows.length === 0 ? (
            <Empty title={state.search ? "No function matches" : "No functions"} />
          ) : (
            <Table
              rows={rows}
              columns={columnsOf(rows, unit)}
              sort={sort}
              onSort={(next) => amend({ sort: next })}
              isChosen={(row) => row.name === state.function}
              onChoose={(row) => navigate({ function: row.name })}
              onHover={(row) => onPoint(row?.name ?? "")}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
