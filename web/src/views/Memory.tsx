import { useApi } from "../api/request";
import type { Finding, GrowingStack } from "../api/types";
import { Sparkline } from "../charts/Sparkline";
import { Card, Empty, Loaded } from "../components/Panel";
import { type Column, Table } from "../components/Table";
import { formatInterval, formatSigned, formatValue } from "../lib/format";
import { FunctionName } from "../panels/FunctionName";
import { ProfilePanels } from "../panels/ProfilePanels";
import { Timeline } from "../panels/Timeline";
import { linkTo, navigate } from "../state/location";
import { hasType, type Scope } from "../state/scope";
import { usePalette } from "../state/theme";

function LeakBadge({ leak: { size } }: { leak: Finding }) {
  const perSecond = (bytes: number) => `${formatValue(bytes, "bytes")}/s`;
  return (
    <span class="badge leak" title={`95% interval ${formatInterval(size, perSecond)}`}>
      Leaks {perSecond(size.value)}
    </span>
  );
}

function columnsOf(unit: string, leaks: readonly Finding[], color: string): Column<GrowingStack>[] {
  const describe = ({ function: name, stack }: GrowingStack) => {
    const leak = leaks.find((each) => each.stack.join("\n") === stack.join("\n"));
    const callers = stack.slice(0, stack.lastIndexOf(name)).reverse();
    return (
      <div class="site">
        <FunctionName name={name} />
        {leak && <LeakBadge leak={leak} />}
        <code class="clip muted wide-only" title={callers.join("\n")}>
          {callers.map((caller) => `← ${caller}`).join(" ")}
        </code>
      </div>
    );
  };
  return [
    { key: "name", title: "Allocated in", class: "name", cell: describe },
    {
      key: "trend",
      title: "Live over time",
      class: "trend wide-only",
      cell: ({ values }) => <Sparkline values={values} color={color} />,
    },
    {
      key: "growth",
      title: "Growth",
      class: "number",
      cell: ({ first, last }) => formatSigned(last - first, unit),
    },
    {
      key: "last",
      title: "At the end",
      class: "number",
      cell: ({ last }) => formatValue(last, unit),
    },
  ];
}

function GrowthTable({ scope }: { scope: Scope }) {
  const growth = useApi("growth", { ...scope.params, n: 50 });
  const findings = useApi("findings", scope.params).data?.findings ?? [];
  const leaks = findings.filter(({ kind }) => kind === "leak");
  const color = usePalette().series[2] ?? "";
  return (
    <Card title="Growth by stack" class="growth">
      <Loaded request={growth}>
        {({ stacks, unit }) =>
          stacks.length === 0 ? (
            <Empty title="Nothing grew in this time" />
          ) : (
            <Table
              rows={stacks}
              columns={columnsOf(unit, leaks, color)}
              isChosen={(row) => row.function === scope.state.function}
              onChoose={(row) => navigate({ function: row.function })}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

export function Memory({ scope }: { scope: Scope }) {
  if (scope.type.name === "") {
    return (
      <Empty title="The heap was not sampled">
        <p>
          Start the program with <code>LD_PRELOAD=libpilotlight-heap.so</code>, or record it with{" "}
          <code>pilotlight record -t alloc,heap -- COMMAND</code>.
        </p>
        {hasType(scope.catalog, "faults") && (
          <p>
            <a href={linkTo({ view: "flame", type: "faults" })}>Page faults</a> show what makes
            memory grow with no change to the program.
          </p>
        )}
      </Empty>
    );
  }
  return (
    <>
      <Timeline scope={scope} />
      {scope.timed && <GrowthTable scope={scope} />}
      <ProfilePanels params={scope.params} state={scope.state} />
    </>
  );
}
