import { useState } from "preact/hooks";
import { clientPoint } from "../components/Tooltip";
import { type Point, pointOf } from "./canvas";

export interface Pointer {
  at: Point;
  inWindow: Point;
  /** Where the button went down, while it is held. */
  start: Point | null;
}

/** Follows a mouse, pen or finger over an element. A click is a drag that goes nowhere. */
export function useDrag(onDrag: (start: Point, end: Point) => void) {
  const [pointer, setPointer] = useState<Pointer | null>(null);
  const handlers = {
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      setPointer({ at: pointOf(event), inWindow: clientPoint(event), start: pointOf(event) });
    },
    onPointerMove(event: PointerEvent) {
      const moved = { at: pointOf(event), inWindow: clientPoint(event) };
      setPointer((old) => ({ ...moved, start: old?.start ?? null }));
    },
    onPointerUp(event: PointerEvent) {
      if (pointer?.start) onDrag(pointer.start, pointOf(event));
      setPointer(null);
    },
    onPointerLeave: () => setPointer(null),
    onPointerCancel: () => setPointer(null),
  };
  return { pointer, handlers };
}

const CLICK_PIXELS = 4;

/** A hand that clicks moves a little. */
export function isClick(start: Point, end: Point): boolean {
  return Math.abs(end.x - start.x) < CLICK_PIXELS;
}
