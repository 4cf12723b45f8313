import { useApi } from "../api/request";
import type { Finding, GrowingStack } from "../api/types";
import { Sparkline } from "../charts/Sparkline";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { type Column, Table } from "../components/Table";
import { formatInterval, formatSigned, formatValue } from "../lib/format";
import { NAMESPACE, SERVICE, serviceTitle, withLabel } from "../lib/selector";
import { linkTo, navigate } from "../state/location";
import { hasStacks, type Scope } from "../state/scope";
import { usePalette } from "../state/theme";
import type { Change } from "../state/url";
import { FunctionName } from "./FunctionName";

/** Nearly every process creeps up by a few pages. */
const NOTABLE_GROWTH = 0.05;

function Verdict({ row, leaks }: { row: GrowingStack; leaks: readonly Finding[] }) {
  const leak = leaks.find(
    (each) =>
      serviceTitle(each) === serviceTitle(row) &&
      (row.function === "" || each.function === row.function),
  );
  if (!leak) {
    const hint = "A cache that is still filling, or a leak that is too young to tell";
    return row.growing && row.gain >= NOTABLE_GROWTH * row.last ? (
      <span class="badge growing" title={hint}>
        Growing
      </span>
    ) : null;
  }
  const perSecond = (amount: number) => `${formatValue(amount, leak.unit.split("/")[0] ?? "")}/s`;
  return (
    <span class="badge leak" title={`95% interval ${formatInterval(leak.size, perSecond)}`}>
      Leaks {perSecond(leak.size.value)}
    </span>
  );
}

function Site({
  row,
  leaks,
  open,
}: {
  row: GrowingStack;
  leaks: readonly Finding[];
  open: Change;
}) {
  const callers = row.stack.slice(0, Math.max(row.stack.lastIndexOf(row.function), 0)).reverse();
  return (
    <div class="site">
      {row.function === "" ? (
        <a class="service clip" title={serviceTitle(row)} href={linkTo(open)}>
          {serviceTitle(row) || "(no service name)"}
        </a>
      ) : (
        <FunctionName name={row.function} />
      )}
      <Verdict row={row} leaks={leaks} />
      <code class="clip muted wide-only" title={callers.join("\n")}>
        {callers.map((caller) => `← ${caller}`).join(" ")}
      </code>
    </div>
  );
}

export function GrowthTable({ scope, leaks }: { scope: Scope; leaks: readonly Finding[] }) {
  const { params, state, type } = scope;
  const growth = useApi("growth", { ...params, n: 50 });
  const color = usePalette().series[2] ?? "";
  const byStack = hasStacks(type.name);
  const hasNamespaces = growth.data?.stacks.some(({ namespace }) => namespace);
  const within = ({ namespace = "" }: GrowingStack) =>
    hasNamespaces ? withLabel(state.where, NAMESPACE, namespace) : state.where;
  const open = (row: GrowingStack): Change =>
    row.function === ""
      ? { where: withLabel(within(row), SERVICE, row.service) }
      : { function: row.function };
  // A leak's rate is that of its function, so only the stack that grew most shows it.
  const leaksOf = (row: GrowingStack, stacks: readonly GrowingStack[]) =>
    stacks.find((each) => each.service === row.service && each.function === row.function) === row
      ? leaks
      : [];
  const columnsOf = (unit: string, stacks: readonly GrowingStack[]): Column<GrowingStack>[] => [
    {
      key: "name",
      title: !byStack ? "Service" : type.name === "tasks" ? "Waiting in" : "Allocated in",
      class: "name",
      cell: (row) => <Site row={row} leaks={leaksOf(row, stacks)} open={open(row)} />,
    },
    {
      key: "trend",
      title: "Over time",
      class: "trend wide-only",
      cell: ({ values }) => <Sparkline values={values} color={color} />,
    },
    {
      key: "growth",
      title: "Growth",
      hint: "Within each process, so that a restart does not undo it",
      class: "number",
      cell: ({ gain }) => formatSigned(gain, unit),
    },
    {
      key: "last",
      title: "At the end",
      class: "number spare",
      cell: ({ last }) => formatValue(last, unit),
    },
  ];
  return (
    <Card
      title={byStack ? "Growth by stack" : "Growth by service"}
      class={byStack ? "growth" : "growth alone"}
    >
      <Loaded request={growth}>
        {({ stacks, unit, notes, times }) =>
          stacks.length === 0 ? (
            <Empty title={times.length === 0 ? "Nothing was sampled" : "Nothing grew in this time"}>
              <Notes notes={notes} />
            </Empty>
          ) : (
            <Table
              rows={stacks}
              columns={columnsOf(unit, stacks)}
              isChosen={(row) => row.function !== "" && row.function === state.function}
              onChoose={(row) => navigate(open(row))}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
