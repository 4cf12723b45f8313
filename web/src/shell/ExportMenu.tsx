import { useContext, useState } from "preact/hooks";
import { download, toError } from "../api/client";
import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { Menu, Select } from "../components/controls";
import { sentence } from "../components/Panel";
import { Toast } from "../components/Toast";
import { mentions, withLabel } from "../lib/selector";
import { OnlyOwnContext } from "../state/own";
import { hasIdleWaits, type Scope } from "../state/scope";
import {
  baseOf,
  columnOf,
  comparesColumns,
  hasBase,
  runOf,
  runsOf,
  type Side,
} from "../views/sides";

const EXPORTS = [
  ["html", "html", "HTML report", "This viewer and the data, in one file"],
  ["svg", "svg", "SVG", "A picture of the flame graph"],
  ["pprof", "pb.gz", "pprof", "For go tool pprof and most other tools"],
  ["folded", "folded", "Folded text", "A line for each stack"],
  ["speedscope", "speedscope.json", "speedscope", "For speedscope.app"],
  ["firefox", "firefox.json", "Firefox Profiler", "With threads and times"],
  ["otlp", "otlp.pb", "OTLP", "OpenTelemetry profiles"],
] as const;

function exportParams({ params, type }: Scope | Choice, format: string, onlyOwn: boolean): Params {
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

/** What can be saved of a comparison. */
interface Choice extends Pick<Scope, "params" | "type"> {
  key: string;
  text: string;
}

/** A side, or each of its runs if it has several. */
function choicesOf(scope: Scope, side: Side, files: readonly string[]): Choice[] {
  const text = side === "base" ? "Base" : "New";
  if (files.length < 2) return [{ ...scope, key: side, text }];
  return files.map((file, at) => ({
    type: scope.type,
    params: runOf(scope, file),
    key: `${side}-${at + 1}`,
    text: `${text}, run ${at + 1}`,
  }));
}

/** The two sides, where there is a comparison. */
function useSides(scope: Scope): Record<Side, Scope> | null {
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
  const choices = (["new", "base"] as const).flatMap((side) =>
    sides ? choicesOf(sides[side], side, runsOf(scope.state, side)) : [],
  );
  const [key, setKey] = useState("");
  const chosen = choices.find((each) => each.key === key) ?? choices[0];
  const save = (format: string, extension: string) => {
    setStatus({ text: "Exporting…" });
    const saved = chosen ?? scope;
    const name = `${saved.type.name}${chosen ? `-${chosen.key}` : ""}.${extension}`;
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
            {chosen && (
              <Select
                label="Side"
                value={chosen.key}
                options={choices.map((each) => [each.key, each.text])}
                onChange={setKey}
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
