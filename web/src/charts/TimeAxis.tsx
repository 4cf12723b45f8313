import { chooseStep, type Range } from "../lib/time";
import { positionOf } from "./brush";
import { formatTick } from "./plot";

const LABEL_PIXELS = 110;

export function TimeAxis({ range, width }: { range: Range; width: number }) {
  const step = chooseStep(range, Math.max(width / LABEL_PIXELS, 3.5));
  const ticks = [];
  for (let time = Math.ceil(range.from / step) * step; time < range.to; time += step)
    ticks.push(time);
  return (
    <div class="axis" aria-hidden="true">
      {ticks
        .filter((time) => (1 - positionOf(range, time)) * width > LABEL_PIXELS / 2)
        .map((time) => (
          <span key={time} style={{ left: `${positionOf(range, time) * 100}%` }}>
            {formatTick(time, step)}
          </span>
        ))}
    </div>
  );
}
