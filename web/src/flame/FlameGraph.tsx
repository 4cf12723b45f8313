// The canvas, with the pointer and the keyboard. It is as tall as the screen, however deep the tree.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Point, pointOf, prepareCanvas, useSize } from "../charts/canvas";
import { runShortcut } from "../components/keys";
import { clientPoint, Tooltip } from "../components/Tooltip";
import { usePalette } from "../state/theme";
import { describeNode, CellFacts } from "./CellFacts";
import { drawFlame } from "./draw";
import { useViewport } from "./glide";
import { type Cell, cellAt, forkRow, layOut, ROW_HEIGHT, rowCount, type Zoom } from "./layout";
import { scrollToRow, useScrollTo } from "./scroll";
import { type Direction, type FlameNode, type FlameTree, neighbour } from "./tree";

interface Props {
  label: string;
  tree: FlameTree;
  zoom: Zoom;
  /** Frames that do not match are faded. */
  highlight: ((name: string) => boolean) | null;
  /** Frames to scroll to. */
  sought: ((name: string) => boolean) | null;
  /** The function to outline wherever it appears. */
  outlined: string;
  onZoom: (zoom: Zoom) => void;
  onInspect: (node: FlameNode) => void;
}

export function FlameGraph(props: Props) {
  const { label, tree, zoom, highlight, sought, outlined, onZoom, onInspect } = props;
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(box);
  const palette = usePalette();
  const { x, width } = useViewport(zoom);
  const [scrollTop, setScrollTop] = useState(0);
  const [pointer, setPointer] = useState<{ inCanvas: Point; inWindow: Point } | null>(null);
  const [cursorId, setCursorId] = useState<string | null>(null);
  const cursor = tree.byId.get(cursorId ?? "") ?? null;

  const cells = useMemo(
    () => layOut(tree.root, { node: zoom.node, skip: zoom.skip }, { x, width }, size.width),
    [tree, zoom.node, zoom.skip, x, width, size.width],
  );
  const cellUnder = (point: Point) => cellAt(cells, point.x, point.y + scrollTop);
  const hovered = pointer && cellUnder(pointer.inCanvas);

  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current, size);
    if (!context) return;
    const isFaded = (node: FlameNode) =>
      highlight ? !node.parent || !highlight(node.name) : node.depth < zoom.node.depth;
    const isOutlined = (cell: Cell) =>
      cell === hovered ||
      (cell.skip === null && (cell.node === cursor || cell.node.name === outlined));
    drawFlame(context, { cells, palette, scrollTop, height: size.height, isFaded, isOutlined });
  }, [cells, palette, scrollTop, size, highlight, hovered, cursor, outlined, zoom.node]);
  const firstRow = zoom.node.depth || forkRow(tree.root);
  useScrollTo(box, cells, { firstRow, sought, height: size.height });

  const here = cursor ?? zoom.node;
  const move = (direction: Direction) => () => {
    const next = neighbour(here, direction);
    setCursorId(next.id);
    scrollToRow(box.current, next.depth);
    const onScreen = next.x < x + width && next.x + next.width > x;
    if (!onScreen && next.parent) onZoom({ node: next.parent, skip: null });
  };
  const keys = {
    ArrowUp: move("up"),
    ArrowDown: move("down"),
    ArrowLeft: move("left"),
    ArrowRight: move("right"),
    Enter: () => onZoom({ node: here, skip: null }),
    d: () => onInspect(here),
  };
  const withCell = (action: (cell: Cell) => void) => (event: MouseEvent) => {
    const cell = cellUnder(pointOf(event));
    if (!cell) return;
    event.preventDefault();
    setCursorId(null);
    action(cell);
  };

  return (
    <div
      class="flame"
      ref={box}
      tabIndex={0}
      role="application"
      aria-label={`${label}. Arrow keys move between frames, and Enter zooms.`}
      onKeyDown={(event) => runShortcut(event, keys)}
      onBlur={() => setCursorId(null)}
      onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${rowCount(cells) * ROW_HEIGHT}px` }}>
        <canvas
          ref={canvas}
          class={hovered ? "pointing" : ""}
          onPointerMove={(event) => {
            if (event.pointerType === "touch") return;
            setPointer({ inCanvas: pointOf(event), inWindow: clientPoint(event) });
          }}
          onPointerLeave={() => setPointer(null)}
          onClick={withCell(onZoom)}
          onContextMenu={withCell((cell) => onInspect(cell.node))}
        />
      </div>
      {hovered && (
        <Tooltip at={pointer.inWindow}>
          <CellFacts cell={hovered} tree={tree} />
        </Tooltip>
      )}
      <p class={cursor ? "cursor" : "unseen"} aria-live="polite">
        {cursor && describeNode(cursor, tree.unit)}
      </p>
    </div>
  );
}
