// Whether stacks are shown with only the user's own frames.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Request, useApi } from "../api/request";
import type { Answers, Params, Route } from "../api/types";
import type { State } from "./url";

/** Null until it is known, so that the first picture is the right one. */
export const OnlyOwnContext = createContext<boolean | null>(false);

/** The user's choice, or else what suits the samples' language. */
export function useOnlyOwn({ frames }: State, params: Params | null): boolean | null {
  const { data, loading } = useApi("code", frames === "" ? params : null);
  if (frames !== "") return frames === "own";
  return data?.buried ?? (loading ? null : false);
}

/** As useApi, for a request whose answer has stacks or functions. */
export function useStackApi<R extends Route>(route: R, params: Params | null): Request<Answers[R]> {
  const only = useContext(OnlyOwnContext);
  const request = useApi(route, params && only !== null ? { ...params, only_own: only } : null);
  return params && only === null ? { ...request, loading: true } : request;
}

/** Where libraries are charged to their callers, a function's self is more than its own code. */
export function selfTitle(withLibraries: boolean): string {
  return withLibraries ? "Self + libs" : "Self";
}

/** Such as "[flask]" or "[garbage collection]", which stand for stacks without own code. */
export function isPlainName(name: string): boolean {
  return /^\[(?!cut:|no stack|unknown|unread|anonymous|allocation ).*\]$/.test(name);
}

/** Every wait ends in the scheduler, and every allocation in the allocator. */
export function usualGrouping(type: string): string {
  return /^(offcpu|runqueue|wall|lock|disk|alloc|heap|inuse|tasks)/.test(type)
    ? "caller"
    : "function";
}
