import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export const MONOSPACE = `ui-monospace, "SF Mono", "JetBrains Mono", Menlo, Consolas, monospace`;
export const SANS = `Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif`;

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

/** Clears the canvas and scales it to the display, so that drawing is in CSS pixels. */
export function prepareCanvas(
  canvas: HTMLCanvasElement | null,
  { width, height }: Size,
): CanvasRenderingContext2D | null {
  if (!canvas || width === 0) return null;
  const [columns, rows] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== columns) canvas.width = columns ?? 0;
  if (canvas.height !== rows) canvas.height = rows ?? 0;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context?.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context?.clearRect(0, 0, width, height);
  return context;
}

/** The inner size of an element that is there for the component's life. */
export function useSize(ref: RefObject<HTMLElement>): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return undefined;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = element;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

/** Where an event happened, within the element that handles it. */
export function pointOf(event: MouseEvent): Point {
  const box = (event.currentTarget as HTMLElement).getBoundingClientRect();
  return { x: event.clientX - box.left, y: event.clientY - box.top };
}
