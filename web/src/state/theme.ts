import { useEffect, useState } from "preact/hooks";
import { type Palette, PALETTES, type Theme } from "../lib/palette";

const KEY = "pilotlight-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<(theme: Theme) => void>();
const systemTheme = (): Theme => (system.matches ? "dark" : "light");

// Storage is refused in some private windows and for files; the choice then lasts for the page.
function stored(): Theme | null {
  try {
    const value = localStorage.getItem(KEY);
    return value === "dark" || value === "light" ? value : null;
  } catch {
    return null;
  }
}

let theme = stored() ?? systemTheme();

function apply(next: Theme): void {
  theme = next;
  document.documentElement.dataset.theme = next;
  for (const listener of listeners) listener(next);
}

apply(theme);
system.addEventListener("change", () => apply(stored() ?? systemTheme()));

/** Choosing the system's own theme goes back to following the system. */
export function toggleTheme(): void {
  apply(theme === "dark" ? "light" : "dark");
  try {
    if (theme === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, theme);
  } catch {
    // See stored().
  }
}

export function useTheme(): Theme {
  const [, setSeen] = useState(theme);
  useEffect(() => {
    listeners.add(setSeen);
    return () => listeners.delete(setSeen);
  }, []);
  return theme;
}

export function usePalette(): Palette {
  return PALETTES[useTheme()];
}
