import { useApi } from "../api/request";
import type { History } from "../api/types";
import { lineColors } from "../charts/plot";
import { isOneMoment, type Mark } from "../charts/series";
import { TimeChart } from "../charts/TimeChart";
import { Select, Swatch } from "../components/controls";
import { Card, Loaded } from "../components/Panel";
import { shorten, typeTitle } from "../lib/format";
import { isOneService, NAMESPACE, SERVICE, withLabel } from "../lib/selector";
import { decodeRange, encodeRange } from "../lib/time";
import { deployMark, useDeploys } from "../state/deploys";
import { useWindowLabels, windowParams } from "../state/labels";
import { linkTo, navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { usePalette } from "../state/theme";
import { SelectionTools } from "./Selection";

const MAX_SERIES = 7;

function SeriesLinks({
  series,
  group,
  where,
}: {
  series: History["series"];
  group: string;
  where: string;
}) {
  const colors = lineColors(
    series.map(({ name }) => name),
    usePalette(),
  );
  const hasNamespaces = series.some(({ values }) => values?.[0]);
  const only = (name: string, [namespace, service]: string[] = []) =>
    withLabel(
      hasNamespaces ? withLabel(where, NAMESPACE, namespace ?? "") : where,
      group,
      service ?? (name === "[none]" ? "" : name),
    );
  return (
    <ul class="legend">
      {series.map(({ name, values }, at) => (
        <li key={name}>
          <Swatch color={colors[at] ?? ""} />
          {name === "[other]" ? (
            "others"
          ) : (
            <a title={`Show only ${name}`} href={linkTo({ where: only(name, values) })}>
              {name === "[none]" ? `no ${group}` : shorten(name, 32)}
            </a>
          )}
        </li>
      ))}
    </ul>
  );
}

interface Props {
  scope: Scope;
  /** Until the user chooses. */
  group?: string;
  /** Beside the deploys. */
  marks?: readonly Mark[];
}

export function Timeline({ scope, group: usual = "", marks = [] }: Props) {
  const { state, type, window, catalog } = scope;
  const labels = useWindowLabels(scope);
  const oneService = labels.has(SERVICE) && isOneService(state.where, labels);
  const { deploys } = useDeploys(scope, oneService ? state.where : null);
  const byRole = oneService && (labels.get("role")?.length ?? 0) > 1 ? "role" : "";
  const group = state.group === "-" ? "" : state.group || usual || byRole;
  const by = group && `label:${group === SERVICE ? `${NAMESPACE},${SERVICE}` : group}`;
  const history = useApi(
    "history",
    scope.timed ? { ...windowParams(scope, labels), by, n: MAX_SERIES } : null,
  );
  const whole =
    !catalog.live && state.range === "" && state.where === "" && state.focus.length === 0;
  if (!scope.timed || (whole && history.data && isOneMoment(history.data))) return null;

  const selection = decodeRange(state.selection);
  const tools = (
    <>
      <SelectionTools selection={state.selection} />
      <Select
        label="Group by"
        value={group || "-"}
        options={[["-", "nothing"], ...[...labels.keys()].map((name) => [name, name] as const)]}
        onChange={(name) => navigate({ group: name })}
      />
    </>
  );
  return (
    <Card title="Timeline" heading={<h2>{typeTitle(type.name)}</h2>} tools={tools} class="timeline">
      <Loaded request={history}>
        {(answer) => (
          <>
            <TimeChart
              label="Timeline"
              history={answer}
              window={window}
              selection={selection}
              marks={[...marks, ...deploys.map(deployMark)]}
              onSelect={(range) => navigate({ selection: encodeRange(range) })}
            />
            {group && answer.series.length > 0 && (
              <SeriesLinks series={answer.series} group={group} where={state.where} />
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
