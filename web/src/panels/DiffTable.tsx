import type { Request } from "../api/request";
import type { Diff, DiffRow } from "../api/types";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { type Column, Table } from "../components/Table";
import { searchPattern } from "../flame/names";
import { formatChange, formatCount, formatInterval, formatValue } from "../lib/format";
import { amend, navigate } from "../state/location";
import type { State } from "../state/url";
import { FunctionName } from "./FunctionName";

function headline({ overall, rows }: Diff): string {
  const count = (verdict: string) => rows.filter((row) => row.verdict === verdict).length;
  if (count("more") + count("less") > 0)
    return `${formatCount(count("more"), "function")} up, ${count("less")} down`;
  if (overall.low !== null) return "No function changed beyond noise";
  const differing = rows.filter((row) => row.base !== row.new).length;
  return `${formatCount(differing, "function")} changed; without sample counts, noise is unknown`;
}

export function Verdict({ diff }: { diff: Diff }) {
  const interval = formatInterval(diff.overall, formatChange);
  return (
    <p class="verdict">
      <b>{headline(diff)}</b>
      {Number.isFinite(diff.overall.value) && (
        <span class="muted">
          Total {formatChange(diff.overall.value)}
          {diff.per_second && " a second"}
          {interval && ` (${interval})`}
        </span>
      )}
    </p>
  );
}

function Change({ row: { change, verdict, base } }: { row: DiffRow }) {
  const text = change ? formatChange(change.value) : base === 0 ? "new" : "–";
  const interval = change && formatInterval(change, formatChange);
  const title =
    (verdict === "unclear" ? "Within noise" : "Beyond noise") + (interval ? `: ${interval}` : "");
  return (
    <span class={verdict === "unclear" ? "muted" : `badge ${verdict}`} title={title}>
      {text}
    </span>
  );
}

function columnsOf(unit: string): Column<DiffRow>[] {
  const side = (key: "base" | "new", title: string): Column<DiffRow> => ({
    key,
    title,
    hint: "Self, as measured",
    class: "number",
    order: (row) => row[key],
    cell: (row) => formatValue(row[key], unit),
  });
  return [
    {
      key: "name",
      title: "Function",
      class: "name",
      order: (row) => row.name,
      cell: (row) => <FunctionName name={row.name} />,
    },
    side("base", "Base"),
    side("new", "New"),
    {
      key: "change",
      title: "Change",
      hint: "After scaling. Only what is beyond noise is coloured.",
      class: "number change",
      order: (row) => row.change?.value ?? Infinity,
      cell: (row) => <Change row={row} />,
    },
  ];
}

function changedFirst(rows: readonly DiffRow[]): DiffRow[] {
  const weight = ({ verdict, impact }: DiffRow) => (verdict === "unclear" ? 0 : Math.abs(impact));
  return [...rows].sort((left, right) => weight(right) - weight(left));
}

interface Props {
  request: Request<Diff>;
  state: State;
  onPoint: (name: string) => void;
}

export function DiffTable({ request, state, onPoint }: Props) {
  const pattern = searchPattern(state.search);
  return (
    <Card title="Changes">
      <Loaded request={request}>
        {({ rows, unit, notes }) => (
          <>
            {rows.length === 0 ? (
              <Empty title="No functions" />
            ) : (
              <Table
                rows={changedFirst(rows).filter(({ name }) => pattern?.test(name) ?? true)}
                columns={columnsOf(unit)}
                sort={state.sort}
                onSort={(sort) => amend({ sort })}
                isChosen={(row) => row.name === state.function}
                onChoose={(row) => navigate({ function: row.name })}
                onHover={(row) => onPoint(row?.name ?? "")}
              />
            )}
            <Notes notes={notes} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
