import { useApi } from "../api/request";
import { type Mark, marksOf } from "../charts/series";
import { Card, Empty, Loaded } from "../components/Panel";
import { labelValue, SERVICE } from "../lib/selector";
import { chooseStep, rangeParams, SECOND } from "../lib/time";
import { FindingLink, NotSearched } from "../panels/Findings";
import { GrowthTable } from "../panels/GrowthTable";
import { ProfilePanels } from "../panels/ProfilePanels";
import { Timeline } from "../panels/Timeline";
import { linkTo } from "../state/location";
import { hasStacks, hasType, type Scope } from "../state/scope";

const KILLS = "__oom_kills";

function useKills({ origin, window, state, catalog }: Scope): Mark[] {
  const step = `${chooseStep(window, 1000, SECOND)}ms`;
  const params = { ...origin, ...rangeParams(window), type: KILLS, where: state.where, step };
  const { data } = useApi("history", hasType(catalog, KILLS) ? params : null);
  return data ? marksOf(data, "out of memory") : [];
}

function HowToFindTheFunction() {
  return (
    <p>
      <code>pilotlight record -t heap -p PID</code> shows which functions hold the memory of a
      running native or Python program. It needs no restart.
    </p>
  );
}

/** Leads from a size that has no stacks to the functions behind it. */
function NextStep({ scope: { params, catalog } }: { scope: Scope }) {
  const wanted = { ...params, type: "heap", by: `label:${SERVICE}`, n: 6 };
  const { data, loading } = useApi("top", hasType(catalog, "heap") ? wanted : null);
  const services = data?.rows.map(({ name }) => name) ?? [];
  return (
    <div class="next" aria-busy={loading}>
      {services.length > 0 && (
        <p>
          <a href={linkTo({ type: "heap" })}>See the heap by function</a>, which is known for{" "}
          {services.join(", ")}.
        </p>
      )}
      <HowToFindTheFunction />
    </div>
  );
}

function Sampled({ scope }: { scope: Scope }) {
  const { params, state, type, timed } = scope;
  const kills = useKills(scope);
  // The leak of a process that has since been restarted is among these too.
  const findings = useApi("findings", timed ? { ...params, type: "" } : null);
  const found =
    findings.data?.findings.filter(({ kind }) => kind === "leak" || kind === "oom") ?? [];
  const leaks = found.filter(
    (each) => each.kind === "leak" && (each.type === "tasks") === (type.name === "tasks"),
  );
  const growth = timed && <GrowthTable scope={scope} leaks={leaks} />;
  const group = labelValue(state.where, SERVICE) === undefined ? SERVICE : "";
  if (hasStacks(type.name)) {
    return (
      <>
        <Timeline scope={scope} marks={kills} />
        {growth}
        <ProfilePanels params={params} state={state} />
      </>
    );
  }
  return (
    <>
      <Timeline scope={scope} group={group} marks={kills} />
      <div class="split home">
        {growth}
        <Card title="Leaks and kills" class="findings">
          <Loaded request={findings}>
            {({ unsearched }) => (
              <div class="scroll">
                {found.map((finding, at) => (
                  <FindingLink key={at} finding={finding} />
                ))}
                {found.length === 0 && <p class="note">None was found in this time.</p>}
                <NotSearched
                  unsearched={unsearched.filter(({ sought }) => sought.includes("leak"))}
                />
                {!found.some(({ command }) => command) && <NextStep scope={scope} />}
              </div>
            )}
          </Loaded>
        </Card>
      </div>
    </>
  );
}

export function Memory({ scope }: { scope: Scope }) {
  if (scope.type.name !== "") return <Sampled scope={scope} />;
  return (
    <Empty title="Memory was not sampled">
      <HowToFindTheFunction />
    </Empty>
  );
}
