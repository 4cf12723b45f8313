// A flame graph with what surrounds it: the zoomed frame's actions, and the legend.

import { useCallback, useMemo } from "preact/hooks";
import type { Request } from "../api/request";
import { Legend } from "../components/controls";
import { Empty, Loaded, Notes } from "../components/Panel";
import { formatShare, formatValue } from "../lib/format";
import type { CodeKind, Palette } from "../lib/palette";
import { navigate } from "../state/location";
import { isPlainName } from "../state/own";
import { usePalette } from "../state/theme";
import { filterKeys, type State } from "../state/url";
import { KIND_NAMES } from "./CellFacts";
import { FlameGraph } from "./FlameGraph";
import { findZoom, formatZoom, type Zoom } from "./layout";
import { anyOf, exactPattern, searchPattern } from "./names";
import type { FlameTree } from "./tree";
import type { LoadedTree, ZoomKey } from "./useFlameTree";

interface Props {
  label: string;
  request: Request<LoadedTree>;
  state: State;
  zoomKey?: ZoomKey;
  /** A function that the pointer is on elsewhere. */
  pointedAt?: string;
}

function legendOf({ root, byId }: FlameTree, palette: Palette): [string, string][] {
  if (root.diff) {
    return [
      ["More", palette.more],
      ["Less", palette.less],
      ["Within noise", palette.neutral],
    ];
  }
  const present = new Set([...byId.values()].map((node) => node.kind));
  const kinds = (Object.keys(KIND_NAMES) as CodeKind[]).filter((kind) => present.has(kind));
  return kinds
    .filter((kind) => kind !== "root")
    .map((kind) => [KIND_NAMES[kind], palette.kinds[kind]]);
}

export function FilterButtons({ name, state }: { name: string; state: State }) {
  if (isPlainName(name)) return null;
  const keys = filterKeys(state);
  const [pattern, focus] = [exactPattern(name), state[keys.focus]];
  const ignore = anyOf([state[keys.ignore], pattern]);
  const reset = { zoom: "", holder_zoom: "" };
  return (
    <>
      <button
        title="Keep only the stacks that hold this function"
        disabled={focus.includes(pattern)}
        onClick={() => navigate({ ...reset, [keys.focus]: [...focus, pattern] })}
      >
        Focus
      </button>
      <button
        title="Drop the stacks that hold this function"
        onClick={() => navigate({ ...reset, [keys.ignore]: ignore, function: "" })}
      >
        Hide
      </button>
    </>
  );
}

function ZoomBar(props: { zoom: Zoom; unit: string; state: State; onReset: () => void }) {
  const { node, skip } = props.zoom;
  return (
    <div class="zoom-bar">
      <code class="clip" title={node.name}>
        {skip === null ? node.name : `smaller frames of ${node.name}`}
      </code>
      {skip === null && (
        <>
          <span class="muted wide-only">
            {formatValue(node.total, props.unit)} · {formatShare(node.share.value)}
          </span>
          <button onClick={() => navigate({ function: node.name })}>Details</button>
          <FilterButtons name={node.name} state={props.state} />
        </>
      )}
      <button onClick={props.onReset}>Reset zoom</button>
    </div>
  );
}

function Graph({ tree, label, state, zoomKey = "zoom", pointedAt }: Props & { tree: FlameTree }) {
  const palette = usePalette();
  const legend = useMemo(() => legendOf(tree, palette), [tree, palette]);
  const zoom = findZoom(tree, state[zoomKey]);
  const isFound = useMemo(() => {
    const pattern = searchPattern(state.search);
    return pattern && ((name: string) => pattern.test(name));
  }, [state.search]);
  const isChosen = useCallback((name: string) => name === state.function, [state.function]);
  const isPointedAt = useCallback((name: string) => name === pointedAt, [pointedAt]);
  return (
    <>
      <FlameGraph
        label={label}
        tree={tree}
        zoom={zoom}
        highlight={pointedAt ? isPointedAt : isFound}
        sought={state.function ? isChosen : isFound}
        outlined={state.function}
        onZoom={(next) => navigate({ [zoomKey]: formatZoom(next) })}
        onInspect={(node) => navigate({ function: node.parent ? node.name : "" })}
      />
      <footer>
        {formatZoom(zoom) === "" ? (
          <Legend entries={legend} />
        ) : (
          <ZoomBar
            zoom={zoom}
            unit={tree.unit}
            state={state}
            onReset={() => navigate({ [zoomKey]: "" })}
          />
        )}
      </footer>
    </>
  );
}

export function FlamePanel(props: Props) {
  return (
    <Loaded request={props.request}>
      {({ tree, notes }) =>
        tree.root.width === 0 ? (
          <Empty title="No samples">
            <Notes notes={notes} />
          </Empty>
        ) : (
          <>
            <Notes notes={notes} />
            <Graph {...props} tree={tree} />
          </>
        )
      }
    </Loaded>
  );
}
