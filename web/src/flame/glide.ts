import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { between, formatZoom, type Viewport, viewportOf, type Zoom } from "./layout";

const MILLISECONDS = 200;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** Glides to a new zoom, frame by frame. A new tree at the same zoom does not move. */
export function useViewport(zoom: Zoom): Viewport {
  const target = viewportOf(zoom);
  const place = formatZoom(zoom);
  const { current: glide } = useRef({ place, from: target, shown: target, start: -Infinity });
  if (glide.place !== place && !stillness.matches) {
    Object.assign(glide, { place, from: glide.shown, start: performance.now() });
  }
  const progress = (performance.now() - glide.start) / MILLISECONDS;
  glide.shown = progress < 1 ? between(glide.from, target, progress) : target;

  const [frameTime, setFrameTime] = useState(0);
  const moving = progress < 1;
  useLayoutEffect(() => {
    if (!moving) return undefined;
    const frame = requestAnimationFrame(setFrameTime);
    return () => cancelAnimationFrame(frame);
  }, [moving, frameTime]);
  return glide.shown;
}
