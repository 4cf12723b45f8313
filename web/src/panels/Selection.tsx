import { Chip } from "../components/controls";
import { decodeRange, formatRange } from "../lib/time";
import { navigate } from "../state/location";

export function SelectionChip({ text, onClear }: { text: string; onClear: () => void }) {
  const range = decodeRange(text);
  if (!range) return <span class="muted wide-only">Drag to select a time</span>;
  return (
    <Chip label="Selected" onRemove={onClear}>
      {formatRange(range)}
    </Chip>
  );
}

/** The selected time, and a button that makes it the whole range. */
export function SelectionTools({ selection }: { selection: string }) {
  return (
    <>
      <SelectionChip text={selection} onClear={() => navigate({ selection: "" })} />
      {decodeRange(selection) && (
        <button onClick={() => navigate({ range: selection, selection: "" })}>Zoom in</button>
      )}
    </>
  );
}
