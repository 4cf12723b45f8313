import { useContext, useState } from "preact/hooks";
import { download, toError } from "../api/client";
import type { Params } from "../api/types";
import { Menu } from "../components/controls";
import { sentence } from "../components/Panel";
import { mentions, withLabel } from "../lib/selector";
import { OnlyOwnContext } from "../state/own";
import { hasIdleWaits, type Scope } from "../state/scope";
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

export function ExportMenu({ scope }: { scope: Scope }) {
  const [status, setStatus] = useState<{ text: string; failed?: boolean } | null>(null);
  const onlyOwn = useContext(OnlyOwnContext) === true;
  const save = (format: string, extension: string) => {
    setStatus({ text: "Exporting…" });
    download(exportParams(scope, format, onlyOwn), `${scope.type.name}.${extension}`).then(
      (notes) => setStatus(notes ? { text: sentence(notes) } : null),
      (thrown: unknown) => setStatus({ text: toError(thrown).message, failed: true }),
    );
  };
  return (
    <>
      <Menu label="Export" icon="download" class="quiet collapsing">
        {(close) =>
          EXPORTS.filter(([format]) => scope.catalog.formats.includes(format)).map(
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
          )
        }
      </Menu>
      {status && <Toast {...status} onClose={() => setStatus(null)} />}
    </>
  );
}
