const HEIGHT = 24;
const WIDTH = 100;

/** From zero to its own peak; the line skips what was not collected. */
export function Sparkline({
  values,
  color,
}: {
  values: readonly (number | null)[];
  color: string;
}) {
  const peak = Math.max(...values.map((value) => value ?? 0)) || 1;
  const points = values.flatMap((value, at) => {
    if (value === null) return [];
    const y = HEIGHT - 1 - (Math.max(value, 0) / peak) * (HEIGHT - 3);
    return [[(at / Math.max(values.length - 1, 1)) * WIDTH, y] as const];
  });
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return null;
  const line = `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
  return (
    <svg
      class="sparkline"
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      <path d={`${line}L${last[0]} ${HEIGHT}H${first[0]}z`} fill={color} opacity="0.14" />
      <path
        d={line}
        fill="none"
        stroke={color}
        stroke-width="1.5"
        vector-effect="non-scaling-stroke"
      />
    </svg>
  );
}
