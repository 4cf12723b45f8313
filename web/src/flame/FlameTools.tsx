import { useRef } from "preact/hooks";
import { useApi, useSettled } from "../api/request";
import type { Params } from "../api/types";
import { Toggle } from "../components/controls";
import { Icon } from "../components/Icon";
import { useShortcuts } from "../components/keys";
import { formatInterval, formatShare } from "../lib/format";
import { amend, navigate } from "../state/location";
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
  const { data, error } = useApi("search", pattern ? { ...params, pattern } : null);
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

export function ShapeToggles({ state }: { state: State }) {
  useShortcuts({
    i: () => navigate({ inverted: !state.inverted }),
    r: () => navigate({ fold: !state.fold }),
  });
  return (
    <>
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
