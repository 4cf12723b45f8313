import { useRef } from "preact/hooks";
import { IconButton } from "../components/Icon";
import { useShortcuts } from "../components/keys";
import { Facts } from "../components/Tooltip";
import { navigate } from "../state/location";
import { toggleTheme, useTheme } from "../state/theme";
import { parseState } from "../state/url";

const KEYS = [
  ["1 – 8", "Go to a view"],
  ["/", "Search functions"],
  ["o", "Show only own code, or all frames"],
  ["i", "Invert the flame graph"],
  ["r", "Fold recursion"],
  ["← ↑ ↓ →", "Move between frames or rows, or move a selection"],
  ["Shift ← →", "Resize a selection"],
  ["Enter", "Zoom to the frame"],
  ["d", "Show the frame's callers, history and lines"],
  ["Esc", "Close the details, or reset the zoom"],
  ["t", "Switch between light and dark"],
  ["?", "Show these keys"],
] as const;

function stepOut(): void {
  navigate(parseState(location.hash).function ? { function: "" } : { zoom: "", holder_zoom: "" });
}

/** The theme and the keys, which every page has. */
export function Preferences() {
  const dialog = useRef<HTMLDialogElement>(null);
  const dark = useTheme() === "dark";
  const showKeys = () => dialog.current?.showModal();
  useShortcuts({ t: toggleTheme, "?": showKeys, Escape: stepOut });
  return (
    <>
      <IconButton
        name={dark ? "sun" : "moon"}
        label={dark ? "Light theme" : "Dark theme"}
        onClick={toggleTheme}
      />
      <span class="wide-only">
        <IconButton name="keys" label="Keyboard shortcuts" onClick={showKeys} />
      </span>
      <dialog ref={dialog} aria-label="Keyboard shortcuts">
        <header>
          <h2>Keyboard shortcuts</h2>
          <IconButton name="close" label="Close" onClick={() => dialog.current?.close()} />
        </header>
        <Facts rows={KEYS.map(([key, action]) => [<kbd key={key}>{key}</kbd>, action])} />
      </dialog>
    </>
  );
}
