const HEIGHT = 24;
const WIDTH = 100;

/** From zero to its own peak; the line breaks where nothing was observed. */
export function Sparkline({
  values,
  color,
}: {
  values: readonly (number | null)[];
  color: string;
}) {
  const peak = Math.max(...values.map((value) => value ?? 0)) || 1;
  const xOf = (at: number) => ((at / Math.max(values.length - 1, 1)) * WIDTH).toFixed(1);
  let [line, area] = ["", ""];
  values.forEach((value, at) => {
    if (value === null) return;
    const y = HEIGHT - 1 - (Math.max(value, 0) / peak) * (HEIGHT - 3);
    const point = `${xOf(at)} ${y.toFixed(1)}`;
    const [starts, ends] = [values[at - 1] ?? null, values[at + 1] ?? null].map(
      (each) => each === null,
    );
    // A lone point is a dot.
    line += `${starts ? `M${point}` : ""}L${point}`;
    area += `${starts ? `M${xOf(at)} ${HEIGHT}` : ""}L${point}${ends ? `V${HEIGHT}z` : ""}`;
  });
  if (line === "") return null;
  return (
    <svg
      class="sparkline"
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      <path d={area} fill={color} opacity="0.14" />
      <path
        d={line}
        fill="none"
        stroke={color}
        stroke-width="1.5"
        stroke-linecap="round"
        vector-effect="non-scaling-stroke"
      />
    </svg>
  );
}
