import { useMemo, useRef } from "preact/hooks";
import type { Request } from "../api/request";
import type { Params, Tree } from "../api/types";
import { useStackApi } from "../state/own";
import type { State } from "../state/url";
import { PAGE, parseZoom } from "./layout";
import { buildTree, type FlameTree, lacksDetail } from "./tree";

/** About half a pixel of a wide screen. */
const TRIM = { min_share: 0.0003, max_nodes: 6000 };
/** Detail of earlier zooms is kept so that going back is instant. */
const KEPT_DETAILS = 8;

/** Where in the state a graph's zoom is kept. */
export type ZoomKey = "zoom" | "holder_zoom";

export interface LoadedTree {
  tree: FlameTree;
  notes: string[];
}

/** The tree's largest nodes, and those that the zoom brings into view. */
export function useFlameTree(
  route: "tree" | "diff_tree",
  samples: Params,
  state: State,
  zoomKey: ZoomKey = "zoom",
): Request<LoadedTree> {
  const params = { ...samples, inverted: state.inverted, fold: state.fold };
  const zoom = state[zoomKey];
  const overview = useStackApi(route, { ...params, ...TRIM });
  const outline = useMemo(() => overview.data && buildTree(overview.data), [overview.data]);

  const { id, skip } = parseZoom(zoom);
  const known = outline?.byId.get(id);
  const wanted =
    zoom !== "" && outline !== null && !overview.loading && (!known || lacksDetail(known));
  const place = { node: id, skip: skip ?? undefined, children: skip === null ? undefined : PAGE };
  const detail = useStackApi(route, wanted ? { ...params, ...TRIM, ...place } : null);

  const { current: kept } = useRef({ overview: overview.data, details: [] as Tree[] });
  if (kept.overview !== overview.data)
    Object.assign(kept, { overview: overview.data, details: [] });
  if (detail.data && !detail.loading && !kept.details.includes(detail.data)) {
    kept.details = [...kept.details, detail.data].slice(-KEPT_DETAILS);
  }

  const { details } = kept;
  const data = useMemo(() => {
    if (!overview.data || !outline) return null;
    const tree = details.length > 0 ? buildTree(overview.data, details) : outline;
    return { tree, notes: overview.data.notes };
  }, [overview.data, outline, details]);
  return {
    data,
    error: overview.error ?? detail.error,
    loading: overview.loading || detail.loading,
    key: overview.key,
  };
}
