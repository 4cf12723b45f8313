import { useContext } from "preact/hooks";
import type { Params, Top, TopRow } from "../api/types";
import { Select } from "../components/controls";
import { Card, Empty, Loaded } from "../components/Panel";
import { type Column, largestShare, ShareBar, Table } from "../components/Table";
import { useServerPattern } from "../flame/FlameTools";
import { codeKind } from "../flame/tree";
import { baseName, formatCount, formatValue } from "../lib/format";
import type { CodeKind } from "../lib/palette";
import { type Labels, withLabel } from "../lib/selector";
import { amend, linkTo, navigate } from "../state/location";
import { OnlyOwnContext, selfTitle, useStackApi } from "../state/own";
import { usePalette } from "../state/theme";
import type { State } from "../state/url";
import { FunctionName } from "./FunctionName";
import { groupingsOf } from "./groupings";

const MAX_ROWS = 1000;

function LabelValue({ name, label, where }: { name: string; label: string; where: string }) {
  const none = name === "[none]";
  // The functions behind the value come next.
  const narrowed = { where: withLabel(where, label, none ? "" : name), by: "" };
  return (
    <a class="service clip" title={`Show only ${name}`} href={linkTo(narrowed)}>
      {none ? (label === "waiter" ? "thread" : `no ${label}`) : name}
    </a>
  );
}

/** Empty for a row that is about many functions. */
function functionOf(row: TopRow, by: string): string {
  return by === "function" || by === "caller" ? row.name : (row.function ?? "");
}

function RowName({ row, by, where }: { row: TopRow; by: string; where: string }) {
  if (by.startsWith("label:"))
    return <LabelValue name={row.name} label={by.slice("label:".length)} where={where} />;
  const name = functionOf(row, by);
  if (name === row.name) return <FunctionName name={name} />;
  return (
    <div class="site">
      <code class="clip place" title={row.name}>
        {baseName(row.name)}
      </code>
      {name && <FunctionName name={name} />}
    </div>
  );
}

function columnsOf(
  { rows, unit, by }: Top,
  where: string,
  onlyOwn: boolean,
  colorOf: (row: TopRow) => string,
): Column<TopRow>[] {
  const shares = (key: "self" | "total", title: string, hint: string): Column<TopRow> => {
    const most = largestShare(rows.map((row) => row[`${key}_share`]));
    const cell = (row: TopRow) => (
      <ShareBar
        share={row[`${key}_share`]}
        most={most}
        color={colorOf(row)}
        amount={formatValue(row[key], unit)}
      />
    );
    return { key, title, hint, class: "bars", order: (row) => row[key], cell };
  };
  return [
    {
      key: "name",
      title: "Name",
      class: "name",
      order: (row) => row.name,
      cell: (row) => <RowName row={row} by={by} where={where} />,
    },
    ...(by.startsWith("label:")
      ? [shares("self", "Share", "Whiskers span the 95% interval")]
      : [
          shares(
            "self",
            selfTitle(onlyOwn || by === "caller"),
            "In the code itself, and in what is hidden below it. Whiskers span the 95% interval.",
          ),
          shares("total", "Total", "In the code and all that it calls"),
        ]),
  ];
}

interface Props {
  params: Params;
  state: State;
  /** What the rows are until the user chooses. With null they are functions, and there is no choice. */
  usual: string | null;
  labels: Labels | undefined;
  /** Of the functions in the flame graph, so that their bars have the same colours. */
  kinds: ReadonlyMap<string, CodeKind> | undefined;
  onPoint: (name: string) => void;
}

export function TopTable({ params, state, usual, labels, kinds, onPoint }: Props) {
  const sort = state.sort || "self";
  const by = usual && (state.by || usual);
  // The server picks the rows, since those with the largest totals may have no self at all.
  const picked = {
    n: MAX_ROWS,
    by_total: sort.endsWith("total"),
    match: useServerPattern(state.search),
  };
  const request = useStackApi("top", { ...params, ...picked, by: by ?? "" });
  const { rows = [], row_count: count = 0 } = request.data ?? {};
  const shown = rows.length < count ? `${formatCount(rows.length)} of ` : "";
  const onlyOwn = useContext(OnlyOwnContext) === true;
  const palette = usePalette();
  const colorOf = (row: TopRow) =>
    palette.kinds[kinds?.get(row.function ?? row.name) ?? codeKind(row.name, row.kind)];
  const choose = (name: string) => {
    if (name !== "") navigate({ function: name });
  };
  return (
    <Card
      title="Functions"
      heading={
        by && (
          <Select
            label="Top by"
            value={by}
            options={groupingsOf(String(params.type), labels)}
            onChange={(next) => navigate({ by: next })}
          />
        )
      }
      tools={count > 0 && <span class="muted">{shown + formatCount(count, "row")}</span>}
    >
      <Loaded request={request}>
        {(top) =>
          rows.length === 0 ? (
            <Empty title={state.search ? "Nothing matches the search" : "Nothing to rank"} />
          ) : (
            <Table
              rows={rows}
              columns={columnsOf(top, state.where, onlyOwn, colorOf)}
              sort={sort}
              onSort={(next) => amend({ sort: next })}
              isChosen={(row) =>
                state.function !== "" && functionOf(row, top.by) === state.function
              }
              onChoose={(row) => choose(functionOf(row, top.by))}
              onHover={(row) => onPoint(row ? functionOf(row, top.by) : "")}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
