// One service on one screen: why is it slow?

import { useApi } from "../api/request";
import { toLines } from "../charts/series";
import { Sparkline } from "../charts/Sparkline";
import { Card, Empty, Loaded } from "../components/Panel";
import { formatValue, typeTitle } from "../lib/format";
import { labelValue, NAMESPACE, SERVICE, withLabel, withService, WORKLOAD } from "../lib/selector";
import { chooseStep, formatClock, formatDay, SECOND } from "../lib/time";
import { Findings } from "../panels/Findings";
import { Timeline } from "../panels/Timeline";
import { useDeploys } from "../state/deploys";
import { useNamespaces, useWindowLabels } from "../state/labels";
import { linkTo } from "../state/location";
import { hasType, type Scope, selectorFor } from "../state/scope";
import { usePalette } from "../state/theme";
import { MEMORY_TYPES } from "./services";
import { acrossDeploy } from "./sides";
import { forAllTime } from "./workingTime";
import { WorkingTimeCard } from "./WorkingTimeCard";

function MemoryCard({ scope: { params, range, catalog } }: { scope: Scope }) {
  const type = MEMORY_TYPES.find((name) => hasType(catalog, name));
  const step = `${chooseStep(range, 48, SECOND)}ms`;
  const unfiltered = { ...params, focus: "", ignore: "" };
  const history = useApi("history", type ? { ...unfiltered, type, step } : null);
  const color = usePalette().series[2] ?? "";
  const none = <small class="entries">It was not sampled in this time.</small>;
  return (
    <Card title="Memory">
      {!type ? (
        none
      ) : (
        <Loaded request={history}>
          {(answer) => {
            const values = toLines(answer).lines[0]?.values ?? [];
            const sizes = values.flatMap((value) => (value ? [value] : []));
            const [last, most] = [sizes.at(-1) ?? 0, Math.max(...sizes)].map((size) =>
              formatValue(size, "bytes"),
            );
            if (sizes.length === 0) return none;
            return (
              <div class="entries">
                <a href={linkTo({ view: "memory", type })}>
                  {typeTitle(type)}: {last}, at most {most}
                </a>
                <Sparkline values={values} color={color} />
              </div>
            );
          }}
        </Loaded>
      )}
    </Card>
  );
}

const DEPLOYS_LISTED = 3;

function DeploysCard({ scope }: { scope: Scope }) {
  const { deploys, loading } = useDeploys(scope, scope.state.where);
  return (
    <Card title="Latest deploys">
      <div class="entries" aria-busy={loading}>
        {deploys
          .slice(-DEPLOYS_LISTED)
          .reverse()
          .map((deploy) => {
            const time = Date.parse(deploy.time);
            return (
              <a
                key={deploy.time}
                class="clip"
                title={`Compare before and after ${deploy.name}`}
                href={linkTo({ view: "compare", type: "", ...acrossDeploy(deploy) })}
              >
                {formatDay(time)} {formatClock(time)} ·{" "}
                {deploy.kind === "restart" ? "restart" : deploy.name}
              </a>
            );
          })}
        {!loading && deploys.length === 0 && <small>None in this time.</small>}
      </div>
    </Card>
  );
}

function Choices({ title, choices }: { title: string; choices: [name: string, where: string][] }) {
  return (
    <Empty title={title}>
      <p class="query">
        {choices.map(([name, where]) => (
          <a key={name} href={linkTo({ where })}>
            {name}
          </a>
        ))}
      </p>
    </Empty>
  );
}

/** Running and waiting together, where both were collected. */
function wallScope(scope: Scope): Scope {
  const type = scope.catalog.types.find(({ name }) => name === "wall");
  const where = selectorFor("wall", scope.state.where, false);
  return type ? { ...scope, type, params: { ...scope.params, type: type.name, where } } : scope;
}

export function ServiceView({ scope }: { scope: Scope }) {
  const services = useWindowLabels(scope).get(SERVICE) ?? [];
  const namespaces = useNamespaces(scope);
  const asked = scope.state.where;
  if (labelValue(asked, SERVICE) === undefined && services.length > 1) {
    // The chosen workload stays.
    const choose = (name: string) =>
      labelValue(asked, WORKLOAD) ? withLabel(asked, SERVICE, name) : withService(asked, name);
    return (
      <Choices
        title="Which service is slow?"
        choices={services.map((name) => [name, choose(name)])}
      />
    );
  }
  if (namespaces.length > 1) {
    return (
      <Choices
        title="In which namespace?"
        choices={namespaces.map((name) => [
          name || "(no namespace)",
          withLabel(asked, NAMESPACE, name),
        ])}
      />
    );
  }
  const wall = wallScope(scope);
  // The timeline's legend narrows the timeline alone.
  const where = forAllTime(asked);
  const whole = { ...scope, state: { ...scope.state, where }, params: { ...scope.params, where } };
  return (
    <>
      <Timeline scope={wall} group={wall === scope ? "" : "state"} />
      <div class="split home">
        <div class="overview">
          <WorkingTimeCard scope={whole} />
          <div class="pair">
            <MemoryCard scope={whole} />
            <DeploysCard scope={whole} />
          </div>
        </div>
        <Findings scope={whole} />
      </div>
    </>
  );
}
