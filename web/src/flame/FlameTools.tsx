import { useContext, useRef } from "preact/hooks";
import { useSettled } from "../api/request";
import type { Params } from "../api/types";
import { Toggle } from "../components/controls";
import { Icon } from "../components/Icon";
import { useShortcuts } from "../components/keys";
import { formatInterval, formatShare } from "../lib/format";
import { amend, navigate } from "../state/location";
import { OnlyOwnContext, useStackApi } from "../state/own";
import type { State } from "../state/url";
import { searchPattern } from "./names";

/** The pattern as the server takes it, once typing pauses. */
export function useServerPattern(search: string): string {
  const pattern = searchPattern(useSettled(search));
  return pattern ? `(?i)${pattern.source}` : "";
}

export function SearchBox({ state, params }: { state: State; params: Params }) {
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => input.current?.select() });
  // The server counts, since matches may lie in frames that are too small to have been fetched.
  const pattern = useServerPattern(state.search);
  const { data, error } = useStackApi("search", pattern ? { ...params, pattern } : null);
  const interval = data && formatInterval(data.share);
  return (
    <label class="field search">
      <Icon name="search" />
      <input
        ref={input}
        aria-label="Search functions"
        placeholder="Search functions (regex)"
        spellcheck={false}
        autocomplete="off"
        value={state.search}
        onInput={(event) => amend({ search: event.currentTarget.value })}
        onKeyDown={(event) => {
          if (event.key !== "Escape") return;
          amend({ search: "" });
          event.currentTarget.blur();
        }}
      />
      {state.search === "" && <kbd class="wide-only">/</kbd>}
      {state.search !== "" && (
        <output title={error?.message ?? (interval ? `95% interval ${interval}` : undefined)}>
          {error ? "not counted" : data && `${formatShare(data.share.value)} matched`}
        </output>
      )}
    </label>
  );
}

/** A report filters only the frames that it shows, so it `resetsFilters` when those change. */
export function OwnCodeToggle({ resetsFilters }: { resetsFilters?: boolean }) {
  const only = useContext(OnlyOwnContext) === true;
  const reset = resetsFilters ? { focus: [], ignore: "" } : {};
  const toggle = () => navigate({ ...reset, frames: only ? "all" : "own", function: "" });
  useShortcuts({ o: toggle });
  return (
    <Toggle on={only} hint="Hide libraries, runtimes and the kernel (o)" onChange={toggle}>
      Own code
    </Toggle>
  );
}

export function ShapeToggles({ state, resetsFilters }: { state: State; resetsFilters?: boolean }) {
  useShortcuts({
    i: () => navigate({ inverted: !state.inverted }),
    r: () => navigate({ fold: !state.fold }),
  });
  return (
    <>
      <OwnCodeToggle resetsFilters={resetsFilters} />
      <Toggle
        on={state.inverted}
        hint="Innermost functions first, with their callers below (i)"
        onChange={(inverted) => navigate({ inverted })}
      >
        Inverted
      </Toggle>
      <Toggle
        on={state.fold}
        hint="Show a recursive function once (r)"
        onChange={(fold) => navigate({ fold })}
      >
        Fold recursion
      </Toggle>
    </>
  );
}
