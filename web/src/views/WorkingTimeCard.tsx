import { type Request, useApi } from "../api/request";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { type Column, ShareBar, Table } from "../components/Table";
import { formatValue } from "../lib/format";
import { withLabel } from "../lib/selector";
import { linkTo, navigate } from "../state/location";
import { hasType, isFiltered, type Scope } from "../state/scope";
import { divideTime, type Part, picksWholeCgroups, withoutBackground } from "./workingTime";

const THROTTLED = "__throttled_time";

function useParts({ params, catalog, state }: Scope): Request<Part[]> {
  const { where } = state;
  // Another tool's type of the same name may count something else.
  const timed = (type: string) =>
    catalog.types.some(({ name, unit }) => name === type && unit === "nanoseconds")
      ? { ...params, type, where }
      : null;
  const [running, runnable, blocked] = ["cpu", "runqueue", "offcpu"].map(timed);
  const foreground = withoutBackground(where);
  const network = withLabel(foreground, "wait", "network");
  const cpu = useApi("top", running ? { ...running, by: "label:host", n: 1 } : null);
  const code = useApi("code", running ?? null);
  const runqueue = useApi("top", runnable ? { ...runnable, by: "label:host", n: 1 } : null);
  const knowsThrottling =
    hasType(catalog, THROTTLED) && !isFiltered(state) && picksWholeCgroups(where);
  const throttled = useApi(
    "top",
    knowsThrottling ? { ...params, type: THROTTLED, by: "label:host", n: 1 } : null,
  );
  const waits = useApi(
    "top",
    blocked ? { ...blocked, where: foreground, by: "label:wait", n: 0 } : null,
  );
  const peers = useApi(
    "top",
    blocked ? { ...blocked, where: network, by: "label:peer", n: 0 } : null,
  );

  const all = [cpu, code, runqueue, throttled, waits, peers];
  const loading = all.some((each) => each.loading);
  const times = {
    cpu: cpu.data?.total ?? 0,
    collectionShare: code.data?.collection_share.value ?? 0,
    runqueue: runqueue.data?.total ?? 0,
    throttled: knowsThrottling ? (throttled.data?.total ?? 0) : null,
    waits: waits.data?.rows ?? [],
    peers: peers.data?.rows ?? [],
  };
  const error = all.find((each) => each.error)?.error ?? null;
  // Shares of only some of the parts would be wrong.
  return { data: loading ? null : divideTime(times, foreground), error, loading, key: cpu.key };
}

function columnsOf(parts: readonly Part[]): Column<Part>[] {
  const whole = parts.reduce((sum, { nanoseconds }) => sum + nanoseconds, 0);
  const amount = ({ nanoseconds }: Part) => formatValue(nanoseconds, "nanoseconds");
  return [
    {
      key: "name",
      title: "Spent",
      class: "name",
      cell: ({ name, open }) => (
        <a class="service clip" title={name} href={linkTo(open)}>
          {name}
        </a>
      ),
    },
    {
      key: "time",
      title: "Time",
      hint: "Summed over its threads and tasks",
      class: "number spare",
      cell: amount,
    },
    {
      key: "share",
      title: "Share",
      class: "bars",
      cell: (part) => (
        <ShareBar
          share={{ value: part.nanoseconds / whole, low: null, high: null }}
          most={1}
          amount={amount(part)}
        />
      ),
    },
  ];
}

const NO_WAITS = "no waits were sampled, so they are missing here; a capture with -t all has them";

export function WorkingTimeCard({ scope }: { scope: Scope }) {
  return (
    <Card title="Working time" heading={<h2>Where its working time goes</h2>} class="working">
      <Loaded request={useParts(scope)}>
        {(parts) =>
          parts.length === 0 ? (
            <Empty title="No CPU time or wait was sampled in this time" />
          ) : (
            <>
              <Table
                rows={parts}
                columns={columnsOf(parts)}
                onChoose={({ open }) => navigate(open)}
              />
              <Notes notes={parts.every(({ open }) => open.type === "cpu") ? [NO_WAITS] : []} />
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
