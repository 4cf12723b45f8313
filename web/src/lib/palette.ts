// The colours of data. Hues follow Okabe and Ito's set, and neighbours also differ in lightness, so
// they stay apart under each kind of colour blindness. The page's own colours are in theme.css.

export type CodeKind =
  | "root"
  | "application"
  | "library"
  | "inlined"
  | "interpreted"
  | "kernel"
  | "unknown"
  | "cut";

export type Theme = "light" | "dark";
export type Rgb = readonly [number, number, number];

export interface Palette {
  surface: string;
  text: string;
  muted: string;
  grid: string;
  accent: string;
  neutral: string;
  more: string;
  less: string;
  kinds: Record<CodeKind, string>;
  series: readonly string[];
  /** From little to much. */
  heat: readonly string[];
}

export const PALETTES: Record<Theme, Palette> = {
  light: {
    surface: "#ffffff",
    text: "#171b23",
    muted: "#626b7b",
    grid: "#eceef2",
    accent: "#2563d4",
    neutral: "#e1e4ea",
    more: "#e2572b",
    less: "#3584dc",
    kinds: {
      root: "#e1e4ea",
      application: "#f7b555",
      inlined: "#fdeab0",
      library: "#9fd0f7",
      kernel: "#6552b8",
      interpreted: "#52b798",
      unknown: "#4b5058",
      cut: "#b3261e",
    },
    series: ["#2f74e0", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5b4a9e"],
    heat: ["#fff3d6", "#fbc565", "#ee7b30", "#b92f2c", "#4f0f35"],
  },
  dark: {
    surface: "#161a22",
    text: "#e7eaf0",
    muted: "#98a1b3",
    grid: "#232935",
    accent: "#77aaff",
    neutral: "#333a48",
    more: "#f2703f",
    less: "#4f9cf0",
    kinds: {
      root: "#333a48",
      application: "#dd9c3f",
      inlined: "#e6d29a",
      library: "#7ab2e0",
      kernel: "#5c4ba6",
      interpreted: "#3f9f82",
      unknown: "#3a3f47",
      cut: "#bd2c22",
    },
    series: ["#5b9bff", "#eaab2a", "#2fb890", "#d98cb6", "#9ad5f7", "#e8742a", "#9584dd"],
    heat: ["#2a2440", "#71306e", "#c4484f", "#f0902f", "#ffeaa6"],
  },
};

export function toRgb(hex: string): Rgb {
  const bits = parseInt(hex.slice(1), 16);
  return [bits >> 16, (bits >> 8) & 255, bits & 255];
}

/** `share` of the way from one colour to another. */
export function mix(from: string, to: string, share: number): string {
  const end = toRgb(to);
  const parts = toRgb(from).map((start, at) =>
    Math.round(start + ((end[at] ?? 0) - start) * share),
  );
  return `#${parts.map((part) => part.toString(16).padStart(2, "0")).join("")}`;
}

export function ramp(stops: readonly string[], share: number): string {
  const position = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const below = Math.min(Math.floor(position), stops.length - 2);
  return mix(stops[below] ?? "", stops[below + 1] ?? "", position - below);
}

export function toLinear(part: number): number {
  const value = part / 255;
  return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
}

function luminance(hex: string): number {
  const [red, green, blue] = toRgb(hex);
  return 0.2126 * toLinear(red) + 0.7152 * toLinear(green) + 0.0722 * toLinear(blue);
}

/** WCAG's contrast ratio, from 1 to 21. */
export function contrast(one: string, other: string): number {
  const ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

export function inkOn(fill: string): string {
  const [dark, light] = ["#000000", "#ffffff"];
  return contrast(fill, dark) >= contrast(fill, light) ? dark : light;
}
