import type { ComponentChildren, RefObject } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Params } from "../api/types";
import { IconButton } from "../components/Icon";
import { FilterButtons } from "../flame/FlamePanel";
import { exactPattern } from "../flame/names";
import { formatInterval, formatShare, formatValue } from "../lib/format";
import { navigate } from "../state/location";
import { isPlainName, OnlyOwnContext, selfTitle, useStackApi } from "../state/own";
import type { State } from "../state/url";
import { Calls } from "./Calls";

function Shares({ params, name }: { params: Params; name: string }) {
  const { data } = useStackApi("top", { ...params, match: exactPattern(name) });
  const onlyOwn = useContext(OnlyOwnContext) === true;
  const row = data?.rows[0];
  if (!data || !row) return null;
  return (
    <>
      {(["self", "total"] as const).map((key) => (
        <span
          class="stat"
          key={key}
          title={`95% interval ${formatInterval(row[`${key}_share`]) || "unknown"}`}
        >
          {key === "self" ? selfTitle(onlyOwn) : "Total"}{" "}
          <b>{formatShare(row[`${key}_share`].value)}</b>
          {row[key] !== 0 && ` · ${formatValue(row[key], data.unit)}`}
        </span>
      ))}
    </>
  );
}

/** The sheet takes room from the page, which must give up its top and not the flame graph. */
function keepGraphInView(): void {
  const main = document.querySelector("main");
  const last = main?.lastElementChild;
  // Where the cards stand in one column, the user is at the one that they chose from.
  if (main && last && last.clientHeight <= main.clientHeight) main.scrollTop = main.scrollHeight;
}

/** Takes the focus while it is open, or all the rows of a table would lie before it for Tab. */
function useTakeFocus(sheet: RefObject<HTMLElement>, name: string): void {
  useLayoutEffect(() => {
    const [opener, box] = [document.activeElement, sheet.current];
    if (!(opener instanceof HTMLElement) || !opener.closest("tbody, .flame")) return undefined;
    box?.focus({ preventScroll: true });
    return () => {
      const focused = document.activeElement;
      if (focused === document.body || box?.contains(focused))
        opener.focus({ preventScroll: true });
    };
  }, [sheet, name]);
}

interface Props {
  params: Params;
  state: State;
  /** Says which samples the details are of, where that is not plain. */
  note?: string;
  /** More sections, after the callers and callees. */
  children?: ComponentChildren;
}

/** The details of the chosen function, docked to the bottom of the window. */
export function Sheet({ params, state, note, children }: Props) {
  const name = state.function;
  const sheet = useRef<HTMLElement>(null);
  useEffect(keepGraphInView, []);
  useTakeFocus(sheet, name);
  // A plain name is a frame only where the others are hidden, and has no source.
  const isPlain = isPlainName(name);
  const onlyOwn = useContext(OnlyOwnContext);
  return (
    <OnlyOwnContext.Provider value={isPlain || onlyOwn}>
      <aside class="sheet" aria-label="Function details" ref={sheet} tabIndex={-1}>
        <header>
          <h2 class="clip" title={name}>
            {name}
          </h2>
          <Shares params={params} name={name} />
          {note && <span class="muted clip">{note}</span>}
          <div class="tools">
            <FilterButtons name={name} state={state} />
            <IconButton
              name="close"
              label="Close details"
              onClick={() => navigate({ function: "" })}
            />
          </div>
        </header>
        <div class="sections" key={name}>
          <Calls params={params} name={name} callers />
          <Calls params={params} name={name} callers={false} />
          {!isPlain && children}
        </div>
      </aside>
    </OnlyOwnContext.Provider>
  );
}
