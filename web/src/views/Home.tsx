import { useApi } from "../api/request";
import type { Code, History } from "../api/types";
import { Sparkline } from "../charts/Sparkline";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { type Column, Table } from "../components/Table";
import {
  formatMoney,
  formatInterval,
  formatRate,
  formatShare,
  formatValue,
  typeTitle,
} from "../lib/format";
import type { Palette } from "../lib/palette";
import { SERVICE, serviceTitle } from "../lib/selector";
import { chooseStep, rangeParams, SECOND } from "../lib/time";
import { Findings } from "../panels/Findings";
import { Timeline } from "../panels/Timeline";
import { Trust } from "../panels/Trust";
import { useOtherTypes } from "../state/holdings";
import { amend, linkTo, navigate } from "../state/location";
import { hasType, isFiltered, type Scope } from "../state/scope";
import { usePalette } from "../state/theme";
import type { Change } from "../state/url";
import {
  joinServices,
  MEMORY_TYPES,
  parsePrice,
  picksWholePods,
  ROW_LABELS,
  selectorOf,
  type Service,
  type Usage,
} from "./services";

/** Near the list prices of rented virtual machines, in dollars, until the user gives their own. */
const USUAL_PRICES = { cpu_price: "0.04", memory_price: "0.005" };
const MAX_SERVICES = 500;

function PriceField(props: { name: keyof typeof USUAL_PRICES; label: string; value: string }) {
  const invalid = props.value !== "" && Number.isNaN(parsePrice(props.value));
  return (
    <label
      class="field price"
      title={invalid ? "Write a price such as 0.04" : "The costs follow from these prices"}
    >
      <span>{props.label}</span>
      <input
        inputMode="decimal"
        aria-invalid={invalid}
        placeholder={USUAL_PRICES[props.name]}
        value={props.value}
        onInput={(event) => amend({ [props.name]: event.currentTarget.value })}
      />
    </label>
  );
}

function NameCell({ row, href }: { row: Service; href: string }) {
  const { name, namespace, workload, services, members } = row;
  const kind = members.length > 0 ? "namespace" : namespace && "member";
  const named = workload && services.join(", ") !== workload ? services.join(", ") : "";
  const title =
    members.length > 0 ? `The namespace ${name}` : serviceTitle({ namespace, service: name });
  return (
    <a class={`service clip ${kind}`} title={title + (named && `: ${named}`)} href={href}>
      {name === "[none]" ? "(no service name)" : name}
      {named && <small> {named}</small>}
    </a>
  );
}

function usageCell(
  usage: Usage | null,
  color: string,
  format: (average: number, total: number) => string,
) {
  const request = usage?.request;
  return (
    <div class="usage">
      <span>
        {usage ? format(usage.average, usage.total) : "–"}
        {request && (
          <small
            title={`Pods request ${format(request.amount, 0)}, and leave ${format(request.idle, 0)} idle`}
          >
            {" "}
            {Math.round((100 * request.used) / request.amount)}% of {format(request.amount, 0)}
          </small>
        )}
      </span>
      {usage && <Sparkline values={usage.values} color={color} />}
    </div>
  );
}

/** Of the services whose runtimes have a collector, or nothing if none has. */
function collectionColumn(code: Code | null): Column<Service>[] {
  const collected = code?.services.filter(({ language }) => language !== "native") ?? [];
  const shares = new Map(
    collected.map((each) => [serviceTitle({ ...each, service: each.name }), each.collection_share]),
  );
  if (shares.size === 0) return [];
  const shareOf = ({ namespace, services: [service, second] }: Service) =>
    service && !second ? shares.get(serviceTitle({ namespace, service })) : undefined;
  const cell = (row: Service) => {
    const share = shareOf(row);
    const interval = share && formatInterval(share);
    return (
      <span title={interval && `95% interval ${interval}`}>
        {share ? formatShare(share.value) : "–"}
      </span>
    );
  };
  const hint = "The share of its CPU time that goes to garbage collection";
  const order = (row: Service) => shareOf(row)?.value ?? -1;
  return [{ key: "gc", title: "In GC", hint, class: "number gc wide-only", order, cell }];
}

const IDLE_COLUMN: Column<Service> = {
  key: "idle",
  title: "Idle/month",
  hint: "The cost of 730 hours of the CPU and memory that its pods request and do not use",
  class: "number idle wide-only",
  order: ({ idleCost }) => idleCost ?? -1,
  cell: ({ idleCost }) =>
    idleCost === null || Number.isNaN(idleCost) ? "–" : `$${formatMoney(idleCost)}`,
};

function columnsOf(
  cpu: History,
  code: Code | null,
  timed: boolean,
  open: (service: Service) => Change,
  palette: Palette,
): Column<Service>[] {
  const [blue = "", , green = ""] = palette.series;
  const formatLoad = (average: number, total: number) => {
    if (cpu.gauge) return formatValue(average, cpu.unit);
    return timed ? formatRate(average, cpu.type, cpu.unit) : formatValue(total, cpu.unit);
  };
  const columns: Column<Service>[] = [
    {
      key: "name",
      title: "Service",
      class: "name",
      order: ({ name }) => name,
      cell: (service) => <NameCell row={service} href={linkTo(open(service))} />,
    },
    {
      key: "cpu",
      title: typeTitle(cpu.type),
      class: "trend",
      order: (service) => service.cpu?.average ?? 0,
      cell: (service) => {
        const { type } = open(service);
        if (type === cpu.type) return usageCell(service.cpu, blue, formatLoad);
        const hint = `It has no ${cpu.type} samples, and this type does not compare with them`;
        return (
          <div class="usage muted" title={hint}>
            <span class="clip">{type}</span>
          </div>
        );
      },
    },
    ...collectionColumn(code),
    {
      key: "memory",
      title: "Memory",
      class: "trend",
      order: (service) => service.memory?.average ?? 0,
      cell: (service) =>
        usageCell(service.memory, green, (average) => formatValue(average, "bytes")),
    },
    {
      key: "cost",
      title: "Cost/month",
      hint: "The cost of 730 hours at this average use",
      class: "number spare",
      order: (service) => service.monthlyCost,
      cell: ({ cpu: load, memory, monthlyCost }) =>
        (load ?? memory) && !Number.isNaN(monthlyCost) ? `$${formatMoney(monthlyCost)}` : "–",
    },
  ];
  // A file without times gives no rate, and so no cost.
  return columns.filter(({ key }) => timed || key !== "cost");
}

function Services({ scope }: { scope: Scope }) {
  const { state, catalog, range } = scope;
  const step = `${chooseStep(range, 48, SECOND)}ms`;
  const params = {
    ...scope.params,
    ...rangeParams(range),
    step,
    by: `label:${ROW_LABELS}`,
    n: MAX_SERVICES,
  };
  const memoryType = MEMORY_TYPES.find((name) => hasType(catalog, name));
  const cpu = useApi("history", params);
  const memory = useApi(
    "history",
    memoryType ? { ...params, type: memoryType, focus: "", ignore: "" } : null,
  );
  const wholePods = scope.timed && !isFiltered(state) && picksWholePods(state.where);
  const requests = (type: string, compares: boolean) =>
    wholePods && compares && hasType(catalog, type) ? { ...params, type } : null;
  const cpuRequests = useApi("history", requests("__cpu_request", scope.type.name === "cpu"));
  const memoryRequests = useApi("history", requests("__memory_request", memoryType === "rss"));
  const code = useApi(
    "code",
    scope.type.name === "cpu" ? { ...scope.params, by_service: true } : null,
  );
  // Only an agent gives `rss`, and it would have given CPU time too if there had been any.
  const isIdle = (service: string) =>
    memoryType === "rss" &&
    (memory.data?.series.some(({ values }) => values?.at(-1) === service) ?? memory.loading);
  const others = useOtherTypes(scope, state.where, isIdle);
  const price = (name: keyof typeof USUAL_PRICES) => parsePrice(state[name] || USUAL_PRICES[name]);
  const services = joinServices(
    {
      cpu: cpu.data,
      memory: memory.data,
      cpuRequests: cpuRequests.data,
      memoryRequests: memoryRequests.data,
    },
    {
      coreHour: price("cpu_price"),
      gibHour: price("memory_price"),
    },
    others.keys(),
  );
  const open = (row: Service): Change => ({
    view: "flame",
    type: (row.cpu ? undefined : others.get(row.services[0] ?? "")?.[0]) ?? scope.type.name,
    where: selectorOf(row, services, state.where),
  });
  const idle = services.some(({ idleCost }) => idleCost !== null) ? [IDLE_COLUMN] : [];
  const palette = usePalette();
  const tools = scope.timed && (
    <>
      <PriceField name="cpu_price" label="$ / core-hour" value={state.cpu_price} />
      <PriceField name="memory_price" label="$ / GiB-hour" value={state.memory_price} />
    </>
  );
  return (
    <Card title="Services" class="services" tools={tools}>
      <Loaded
        request={{ ...cpu, loading: cpu.loading || cpuRequests.loading || memoryRequests.loading }}
      >
        {(history) =>
          services.length === 0 ? (
            <Empty title="No service ran in this time">
              <Notes notes={history.notes} />
            </Empty>
          ) : (
            <Table
              rows={services}
              membersOf={({ members }) => members}
              columns={[...columnsOf(history, code.data, scope.timed, open, palette), ...idle]}
              sort={state.sort || "cpu"}
              onSort={(sort) => amend({ sort })}
              onChoose={(service) => navigate(open(service))}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

export function Home({ scope }: { scope: Scope }) {
  return (
    <>
      <Timeline scope={scope} group={SERVICE} />
      <Trust params={scope.params} />
      <div class="split home">
        <Services scope={scope} />
        <Findings scope={scope} />
      </div>
    </>
  );
}
