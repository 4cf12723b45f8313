import type { Request } from "../api/request";
import type { Diff, DiffRow } from "../api/types";
import { type Options, Select } from "../components/controls";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { type Column, Table } from "../components/Table";
import { searchPattern } from "../flame/names";
import {
  baseName,
  formatChange,
  formatChangeInterval,
  formatCount,
  formatValue,
} from "../lib/format";
import { amend, navigate } from "../state/location";
import type { State } from "../state/url";
import { FunctionName } from "./FunctionName";

const ofFunctions = ({ by }: Diff) => by === "function" || by === "caller";

function headline(diff: Diff): string {
  const { overall, rows } = diff;
  const noun = ofFunctions(diff) ? "function" : "row";
  const count = (verdict: string) => rows.filter((row) => row.verdict === verdict).length;
  if (count("more") + count("less") > 0)
    return `${formatCount(count("more"), noun)} up, ${count("less")} down`;
  if (overall.low !== null) return `No ${noun} changed beyond noise`;
  const differing = rows.filter((row) => row.base !== row.new).length;
  return `${formatCount(differing, noun)} changed; without sample counts, noise is unknown`;
}

export function Verdict({ diff }: { diff: Diff }) {
  const interval = formatChangeInterval(diff.overall);
  return (
    <p class="verdict">
      <b>{headline(diff)}</b>
      {Number.isFinite(diff.overall.value) && (
        <span class="muted">
          {diff.per_second ? "Total per second" : "Total"} {formatChange(diff.overall.value)}
          {interval && ` (likely ${interval})`}
        </span>
      )}
    </p>
  );
}

function Change({ row: { change, verdict, base } }: { row: DiffRow }) {
  const text = change ? formatChange(change.value) : base === 0 ? "new" : "–";
  const interval = change && formatChangeInterval(change);
  const title =
    (verdict === "unclear" ? "Within noise" : "Beyond noise") + (interval ? `: ${interval}` : "");
  return (
    <span class={verdict === "unclear" ? "muted" : `badge ${verdict}`} title={title}>
      {text}
    </span>
  );
}

/** A change is measured from the base times this, so the base alone would not add up. */
const isScaled = ({ factor }: Diff) => Math.abs(Math.log(factor)) > 0.03;

function explainScale({ scale, factor }: Diff): string {
  const times = `${Number(factor.toPrecision(2))} times`;
  if (scale === "share") return "each function is expected to keep its share of the total";
  if (scale === "second")
    return `the new side ran ${times} as long, so each function is expected to take ${times} as much`;
  return `most functions took ${times} as much as in the base, from traffic, time or the machine's speed, so each is expected to`;
}

function columnsOf(diff: Diff): Column<DiffRow>[] {
  const { unit, factor } = diff;
  const expect = ({ base, new: next, change }: DiffRow) =>
    change && next > 0 && Number.isFinite(change.value) ? next / (1 + change.value) : base * factor;
  const expected: Column<DiffRow> = {
    key: "base",
    title: "Expected",
    hint: "What it would have taken, had it not changed",
    class: "number spare",
    order: expect,
    cell: (row) => (
      <span title={`${formatValue(row.base, unit)} in the base`}>
        {formatValue(expect(row), unit)}
      </span>
    ),
  };
  const side = (key: "base" | "new", title: string): Column<DiffRow> => ({
    key,
    title,
    hint: "Self, as measured",
    class: key === "base" ? "number spare" : "number",
    order: (row) => row[key],
    cell: (row) => formatValue(row[key], unit),
  });
  return [
    {
      key: "name",
      title: ofFunctions(diff) ? "Function" : "Name",
      class: "name",
      order: (row) => row.name,
      cell: ({ name }) =>
        ofFunctions(diff) ? (
          <FunctionName name={name} />
        ) : (
          <code class="service clip" title={name}>
            {diff.by.startsWith("label:") ? name : baseName(name)}
          </code>
        ),
    },
    isScaled(diff) ? expected : side("base", "Base"),
    side("new", "New"),
    {
      key: "change",
      title: "Change",
      hint: "From what was expected. Only what is beyond noise is coloured.",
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
  by: string;
  groupings: Options;
  state: State;
  onPoint: (name: string) => void;
}

export function DiffTable({ request, by, groupings, state, onPoint }: Props) {
  const pattern = searchPattern(state.search);
  return (
    <Card
      title="Changes"
      heading={
        <Select
          label="Changes by"
          value={by}
          options={groupings}
          onChange={(next) => navigate({ by: next })}
        />
      }
    >
      <Loaded request={request}>
        {(diff) => (
          <>
            {diff.rows.length === 0 ? (
              <Empty title="No functions" />
            ) : (
              <Table
                rows={changedFirst(diff.rows).filter(({ name }) => pattern?.test(name) ?? true)}
                columns={columnsOf(diff)}
                sort={state.sort}
                onSort={(sort) => amend({ sort })}
                isChosen={(row) => row.name === state.function}
                onChoose={ofFunctions(diff) ? (row) => navigate({ function: row.name }) : undefined}
                onHover={(row) => onPoint(row && ofFunctions(diff) ? row.name : "")}
              />
            )}
            <Notes notes={isScaled(diff) ? [explainScale(diff), ...diff.notes] : diff.notes} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
