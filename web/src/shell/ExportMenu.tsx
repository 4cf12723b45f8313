import { useContext, useState } from "preact/hooks";
import { download, toError } from "../api/client";
import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { Menu, Select } from "../components/controls";
import { sentence } from "../components/Panel";
import { mentions, withLabel } from "../lib/selector";
import { OnlyOwnContext } from "../state/own";
import { hasIdleWaits, type Scope } from "../state/scope";
import { baseOf, columnOf, comparesColumns, hasBase } from "../views/sides";
import { Toast } from "./Toast";

const EXPORTS = [
  ["html", "html", "HTML report", "This viewer and the data, in one file"],
  ["svg", "svg", "SVG", "A picture of the flame graph"],
  ["pprof", "pb.gz", "pprof", "For go tool pprof and most other tools"],
  ["folded", "folded", "Folded text", "A line for each stack"],
  ["speedscope", "speedscope.json", "speedscope", "For speedscope.app"],
  ["firefox", "firefox.json", "Firefox Profiler", "With threads and times"],
  ["otlp", "otlp.pb", "OTLP", "OpenTelemetry profiles"],
] as const;

function exportParams({ params, type }: Scope, format: string, onlyOwn: boolean): Params {
  const where = String(params.where);
  // A report leaves idle waits out unless its selector speaks of waits.
  const withIdle = format === "html" && hasIdleWaits(type.name) && !mentions(where, "wait");
  return {
    ...params,
    format,
    where: withIdle ? withLabel(where, "wait", ".*", "=~") : where,
    // The pictures are of what is on screen. Other tools get whole stacks.
    only_own: onlyOwn && (format === "html" || format === "svg"),
  };
}

/** The two sides, where there is a comparison. */
function useSides(scope: Scope): { base: Scope; new: Scope } | null {
  const { state, view } = scope;
  const compared = view === "compare" && hasBase(state);
  const file = useApi("catalog", compared && state.base_file ? { file: state.base_file } : null);
  if (comparesColumns(scope))
    return { base: columnOf(scope, "before"), new: columnOf(scope, "after") };
  const catalog = state.base_file ? !file.loading && file.data : scope.catalog;
  return compared && catalog ? { base: baseOf(scope, catalog), new: scope } : null;
}

export function ExportMenu({ scope }: { scope: Scope }) {
  const [status, setStatus] = useState<{ text: string; failed?: boolean } | null>(null);
  const onlyOwn = useContext(OnlyOwnContext) === true;
  const sides = useSides(scope);
  const [side, setSide] = useState<"base" | "new">("new");
  const save = (format: string, extension: string) => {
    setStatus({ text: "Exporting…" });
    const saved = sides?.[side] ?? scope;
    const name = `${saved.type.name}${sides ? `-${side}` : ""}.${extension}`;
    download(exportParams(saved, format, onlyOwn), name).then(
      (notes) => setStatus(notes ? { text: sentence(notes) } : null),
      (thrown: unknown) => setStatus({ text: toError(thrown).message, failed: true }),
    );
  };
  return (
    <>
      <Menu label="Export" icon="download" class="quiet collapsing">
        {(close) => (
          <>
            {sides && (
              <Select
                label="Side"
                value={side}
                options={[
                  ["new", "New"],
                  ["base", "Base"],
                ]}
                onChange={(next) => setSide(next === "base" ? "base" : "new")}
              />
            )}
            {EXPORTS.filter(([format]) => scope.catalog.formats.includes(format)).map(
              ([format, extension, name, purpose]) => (
                <button
                  key={format}
                  class="item"
                  onClick={() => {
                    close();
                    save(format, extension);
                  }}
                >
                  {name}
                  <small>{purpose}</small>
                </button>
              ),
            )}
          </>
        )}
      </Menu>
      {status && <Toast {...status} onClose={() => setStatus(null)} />}
    </>
  );
}
