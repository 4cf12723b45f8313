import { useMemo } from "preact/hooks";
import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { type Version, versionsOf } from "../charts/series";
import { type Labels, labelValue, SERVICE } from "../lib/selector";
import { rangeParams } from "../lib/time";
import { type Scope, windowParams } from "./scope";

export const VERSION_LABELS = ["version", "revision", "build_id"];

export function useLabels(params: Params | null): Labels {
  const { data } = useApi("labels", params);
  return useMemo(() => new Map(data?.labels.map(({ name, values }) => [name, values])), [data]);
}

/** The builds of the selected service within the window, by the first label that tells any apart. */
export function useVersions(scope: Scope, where: string) {
  const labels = useLabels({ ...scope.origin, ...rangeParams(scope.window), where });
  const oneService =
    labelValue(where, SERVICE) !== undefined || (labels.get(SERVICE)?.length ?? 0) < 2;
  const label = VERSION_LABELS.find((name) => oneService && (labels.get(name)?.length ?? 0) > 1);
  const unfiltered = { ...windowParams(scope), where, focus: "", ignore: "" };
  const { data } = useApi("history", label ? { ...unfiltered, by: `label:${label}`, n: 20 } : null);
  const versions = useMemo<Version[]>(() => (data ? versionsOf(data) : []), [data]);
  return { labels, label: label ?? "", versions };
}
