import { useApi } from "../api/request";
import type { Deploy } from "../api/types";
import type { Mark } from "../charts/series";
import { rangeParams } from "../lib/time";
import type { Scope } from "./scope";

/** Those within the window, restarts too, the earliest first. */
export function useDeploys({ origin, window, timed }: Scope, where: string | null) {
  const wanted = timed && where !== null;
  const { data, loading } = useApi(
    "deploys",
    wanted ? { ...origin, ...rangeParams(window), where } : null,
  );
  return { deploys: data?.deploys ?? [], loading };
}

export function deployMark({ kind, name, time }: Deploy): Mark {
  return {
    name: kind === "release" ? name.replace(/^version /, "") : kind,
    time: Date.parse(time),
  };
}
