import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Point } from "../charts/canvas";

const GAP = 14;

/** Follows a point of the window, and stays inside it. */
export function Tooltip({ at, children }: { at: Point; children: ComponentChildren }) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const box = ref.current;
    if (!box) return;
    const { clientWidth } = document.documentElement;
    const left = Math.max(Math.min(at.x + GAP, clientWidth - box.offsetWidth - GAP), 0);
    const below = at.y + GAP + box.offsetHeight < innerHeight;
    const top = below ? at.y + GAP : at.y - GAP - box.offsetHeight;
    box.style.transform = `translate(${left}px, ${top}px)`;
  });
  return (
    <div class="tooltip" role="tooltip" ref={ref}>
      {children}
    </div>
  );
}

export function Facts({ rows }: { rows: readonly (readonly [ComponentChildren, string])[] }) {
  return (
    <dl class="facts">
      {rows.map(([name, value], at) => (
        <div key={at}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export const clientPoint = ({ clientX: x, clientY: y }: MouseEvent): Point => ({ x, y });
