import { useMemo } from "preact/hooks";
import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { type Version, versionsOf } from "../charts/series";
import {
  isOneService,
  type Labels,
  labelValue,
  NAMESPACE,
  SERVICE,
  VERSION_LABELS,
  withLabel,
} from "../lib/selector";
import { chooseStep, rangeParams, SECOND } from "../lib/time";
import { hasIdleWaits, type Scope } from "./scope";

export function useWindowLabels({ origin, window, state }: Scope, where = state.where): Labels {
  const { data } = useApi("labels", { ...origin, ...rangeParams(window), where });
  return useMemo(() => new Map(data?.labels.map(({ name, values }) => [name, values])), [data]);
}

/** Those of the selected services, with "" if some are in a namespace and others are not. */
export function useNamespaces(scope: Scope): readonly string[] {
  const { origin, window, state } = scope;
  const named = useWindowLabels(scope).get(NAMESPACE) ?? [];
  const where = withLabel(state.where, NAMESPACE, "");
  const asks = named.length > 0 && labelValue(state.where, NAMESPACE) === undefined;
  const { data } = useApi("labels", asks ? { ...origin, ...rangeParams(window), where } : null);
  return asks && data?.labels.some(({ name }) => name === SERVICE) ? [...named, ""] : named;
}

/** SDKs push what they saw in 10 or 15 seconds as one profile, so finer steps would show no more. */
const PUSHED_STEP = 30 * SECOND;

/** Narrower steps blur into each other. */
const STEP_PIXELS = 5;

/** Asks for a history of the whole window. `labels` are those of its samples. */
export function windowParams(
  { params, window, type }: Scope,
  labels: Labels,
  points = 240,
): Params {
  // Finer steps would hold a few samples each, and show mostly noise. Waits are sampled
  // more sparsely still.
  const fine = hasIdleWaits(type.name) ? SECOND : Math.min(SECOND, (window.to - window.from) / 60);
  const step = chooseStep(
    window,
    Math.min(points, innerWidth / STEP_PIXELS),
    labels.get("source")?.includes("push") ? PUSHED_STEP : fine,
  );
  return { ...params, ...rangeParams(window), step: `${step}ms` };
}

/** What the server finds wrong with the selector, if anything. */
export function useSelectorFault({ origin, window: { to }, state: { where } }: Scope): string {
  // Only the selector is of interest, so the time is as short as can be.
  const moment = rangeParams({ from: to - 1, to });
  const { error } = useApi("labels", where ? { ...origin, ...moment, where } : null);
  return error?.status === 400 ? error.message.replace(/^where: /, "") : "";
}

/** The builds of the selected service within the window, by the first label that tells any apart. */
export function useVersions(scope: Scope, where: string) {
  const labels = useWindowLabels(scope, where);
  const oneService = isOneService(where, labels);
  const label = VERSION_LABELS.find((name) => oneService && (labels.get(name)?.length ?? 0) > 1);
  const unfiltered = { ...windowParams(scope, labels), where, focus: "", ignore: "" };
  const { data } = useApi("history", label ? { ...unfiltered, by: `label:${label}`, n: 20 } : null);
  const versions = useMemo<Version[]>(() => (data ? versionsOf(data) : []), [data]);
  return { label: label ?? "", versions };
}
