import { useState } from "preact/hooks";
import { Menu } from "../components/controls";
import { decodeRange, encodeRange, formatRange, type Range, toLocalInput } from "../lib/time";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";

const PRESETS = new Map([
  ["5m", "Last 5 minutes"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["all", "Everything"],
]);

function RangeForm({ window, onApply }: { window: Range; onApply: (range: string) => void }) {
  const [from, setFrom] = useState(toLocalInput(window.from));
  const [to, setTo] = useState(toLocalInput(window.to + 999));
  const range = decodeRange(`${from}_${to}`);
  const field = (label: string, value: string, set: (value: string) => void) => (
    <label class="field">
      <span>{label}</span>
      <input
        type="datetime-local"
        step="1"
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (range) onApply(encodeRange(range));
      }}
    >
      {field("From", from, setFrom)}
      {field("To", to, setTo)}
      <button class="primary" disabled={!range}>
        {range ? "Apply" : "The end must follow the start"}
      </button>
    </form>
  );
}

export function RangeMenu({ scope, onRefresh }: { scope: Scope; onRefresh: () => void }) {
  const { state, catalog, window } = scope;
  const chosen = state.range || (catalog.live ? "1h" : "all");
  return (
    <Menu label="Time range" icon="clock" text={PRESETS.get(chosen) ?? formatRange(window)}>
      {(close) => {
        const apply = (range: string) => {
          close();
          navigate({ range, selection: "" });
          if (catalog.live) onRefresh();
        };
        return (
          <>
            {[...PRESETS].map(([range, name]) => (
              <button
                class="item"
                key={range}
                aria-current={range === chosen}
                onClick={() => apply(range)}
              >
                {name}
              </button>
            ))}
            <RangeForm window={window} onApply={apply} />
          </>
        );
      }}
    </Menu>
  );
}
