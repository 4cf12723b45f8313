// When the page asks the server for newer samples.

import { useEffect, useRef } from "preact/hooks";
import { useLatest } from "../components/keys";
import { decodeRange } from "../lib/time";
import type { Scope } from "../state/scope";

export const LIVE_MILLISECONDS = 10_000;

/** Skips its turn while anything is still loading, so that a slow server is not flooded. */
export function useRefreshTimer(refresh: () => void, milliseconds: number | null): void {
  useEffect(() => {
    if (milliseconds === null) return undefined;
    const timer = setInterval(() => {
      if (!document.hidden && !document.querySelector("[aria-busy=true]")) refresh();
    }, milliseconds);
    return () => clearInterval(timer);
  }, [refresh, milliseconds]);
}

/** "Last hour" catches up with the present whenever the user turns to other samples. */
export function useCatchUp(refresh: () => void, scope: Scope | null): void {
  const catalog = scope?.catalog;
  const loadedAt = useRef(0);
  useEffect(() => {
    loadedAt.current = Date.now();
  }, [catalog]);
  const relative = useLatest(catalog?.live && !decodeRange(scope?.state.range ?? ""));
  useEffect(() => {
    if (relative.current && Date.now() - loadedAt.current >= LIVE_MILLISECONDS) refresh();
  }, [refresh, relative, scope?.view, scope?.state.where]);
}
