import { useContext, useState } from "preact/hooks";
import { download, toError } from "../api/client";
import { Menu } from "../components/controls";
import { OnlyOwnContext } from "../state/own";
import type { Scope } from "../state/scope";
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

export function ExportMenu({ scope }: { scope: Scope }) {
  const [status, setStatus] = useState<{ text: string; failed?: boolean } | null>(null);
  const onlyOwn = useContext(OnlyOwnContext) === true;
  const save = (format: string, extension: string) => {
    setStatus({ text: "Exporting…" });
    // The pictures are of what is on screen. Other tools get whole stacks.
    const only_own = onlyOwn && (format === "html" || format === "svg");
    download({ ...scope.params, format, only_own }, `${scope.type.name}.${extension}`).then(
      () => setStatus(null),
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
