// Chooses the samples: service, type, selector and time.

import { Chip, Select, Toggle } from "../components/controls";
import { IconButton } from "../components/Icon";
import { SelectorInput } from "../components/SelectorInput";
import { labelValue, NAMESPACE, SERVICE, withLabel, withService } from "../lib/selector";
import { FilterChips } from "../panels/FilterChips";
import { useWindowLabels } from "../state/labels";
import { navigate } from "../state/location";
import { hasIdleWaits, isLive, isOverview, type Scope, typesOf } from "../state/scope";
import { comparesColumns, hasBase } from "../views/sides";
import { RangeMenu } from "./RangeMenu";

function NamespacePicker({ where, names }: { where: string; names: readonly string[] }) {
  const chosen = labelValue(where, NAMESPACE);
  const service = withService(where, labelValue(where, SERVICE) ?? null);
  const options = [...names, ...(chosen === "" ? [""] : [])];
  return (
    <Select
      label="Namespace"
      value={chosen === undefined ? "" : `=${chosen}`}
      options={[["", "All"], ...options.map((name) => [`=${name}`, name || "None"] as const)]}
      onChange={(option) =>
        navigate({
          where: withLabel(service, NAMESPACE, option ? option.slice(1) : null),
          base_where: "",
        })
      }
    />
  );
}

function Pickers({ scope, namespaces }: { scope: Scope; namespaces: readonly string[] }) {
  const { state, view, type, catalog } = scope;
  const within = withLabel("", NAMESPACE, labelValue(state.where, NAMESPACE) ?? null);
  const services = useWindowLabels(scope, within).get(SERVICE) ?? [];
  const types =
    view === "locks" || isOverview(view) || comparesColumns(scope) ? [] : typesOf(view, catalog);
  return (
    <>
      {namespaces.length > 0 && <NamespacePicker where={state.where} names={namespaces} />}
      {services.length > 0 && (
        <Select
          label="Service"
          value={labelValue(state.where, SERVICE) ?? ""}
          options={[["", "All"], ...services.map((name) => [name, name] as const)]}
          onChange={(name) =>
            navigate({ where: withService(state.where, name || null), base_where: "" })
          }
        />
      )}
      {types.length > 0 && (
        <Select
          label="Type"
          value={type.name}
          options={types.map(({ name }) => [name, name])}
          onChange={(name) => navigate({ type: name })}
        />
      )}
    </>
  );
}

export function QueryBar({ scope, onRefresh }: { scope: Scope; onRefresh: () => void }) {
  const { state, catalog, view, type } = scope;
  // Each side of a comparison has its own selector.
  const sided = view === "compare" && hasBase(state);
  // Several runs are compared whole.
  const comparesRuns = sided && state.extra_file.length > 0;
  const labels = useWindowLabels(scope, "");
  return (
    <>
      <div class="query">
        {state.file !== "" && (
          <Chip label="File" onRemove={() => navigate({ file: "", view: "" })}>
            {catalog.title}
          </Chip>
        )}
        {view !== "home" && <Pickers scope={scope} namespaces={labels.get(NAMESPACE) ?? []} />}
        {sided ? (
          <span class="tools" />
        ) : (
          <SelectorInput
            label="Selector"
            value={state.where}
            labels={labels}
            onApply={(where) => navigate({ where })}
          />
        )}
        {!isOverview(view) && hasIdleWaits(type.name) && (
          <Toggle
            on={state.idle}
            hint="Include threads that only wait for work"
            onChange={(idle) => navigate({ idle })}
          >
            Idle waits
          </Toggle>
        )}
        {scope.timed && !comparesRuns && <RangeMenu scope={scope} onRefresh={onRefresh} />}
        {catalog.live && (
          <>
            <Toggle
              class="live"
              on={isLive(scope)}
              hint="Refresh every 10 seconds"
              onChange={(live) => navigate({ live: live ? "1" : "0" })}
            >
              Live
            </Toggle>
            <IconButton name="refresh" label="Refresh" onClick={onRefresh} />
          </>
        )}
      </div>
      <FilterChips state={state} />
    </>
  );
}
