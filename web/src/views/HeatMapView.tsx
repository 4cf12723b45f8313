import { useApi } from "../api/request";
import { heatRange } from "../charts/heat";
import { HeatChart } from "../charts/HeatChart";
import { IconButton } from "../components/Icon";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { typeTitle } from "../lib/format";
import {
  decodeRange,
  encodeRange,
  formatRange,
  type Range,
  rangeParams,
  SECOND,
  toIso,
} from "../lib/time";
import { ProfilePanels } from "../panels/ProfilePanels";
import { SelectionChip } from "../panels/Selection";
import { Timeline } from "../panels/Timeline";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";

/** Each second gets about five pixels. */
const secondsAcross = () => Math.min(Math.max(Math.round(innerWidth / 300), 1), 5) * 60;

export function HeatMapView({ scope }: { scope: Scope }) {
  const { state, window, params } = scope;
  const selection = decodeRange(state.selection);
  const start = Date.parse(state.at);
  const shown = heatRange(window, secondsAcross(), Number.isNaN(start) ? null : start, selection);
  const possible = scope.timed && scope.type.name !== "";
  const request = useApi("heatmap", possible ? { ...params, ...rangeParams(shown) } : null);
  if (!possible) {
    return (
      <Empty title="This profile has no times">
        <p>A heat map needs the time of each sample, as in a recording or a server's history.</p>
      </Empty>
    );
  }

  const length = shown.to - shown.from;
  const paged = length < window.to - window.from - SECOND;
  // The map must stay where it is while a patch of it is selected.
  const select = (range: Range | null) =>
    navigate({ selection: encodeRange(range), at: paged ? toIso(shown.from) : "" });
  const turn = (pages: number) => () => navigate({ at: toIso(shown.from + pages * length) });
  const tools = paged ? (
    <>
      <IconButton
        name="left"
        label="Earlier"
        disabled={shown.from <= window.from}
        onClick={turn(-1)}
      />
      <span class="muted">{formatRange(shown)}</span>
      <IconButton name="right" label="Later" disabled={shown.to >= window.to} onClick={turn(1)} />
    </>
  ) : (
    <SelectionChip text={state.selection} onClear={() => select(null)} />
  );
  return (
    <>
      {paged && <Timeline scope={scope} />}
      <Card
        title="Heat map"
        heading={<h2>{typeTitle(scope.type.name)} within each second</h2>}
        tools={tools}
      >
        <Loaded request={request}>
          {(map) => (
            <>
              <Notes notes={map.notes} />
              <HeatChart map={map} selection={selection} onSelect={select} />
            </>
          )}
        </Loaded>
      </Card>
      <ProfilePanels
        params={selection ? params : { ...params, ...rangeParams(shown) }}
        state={state}
      />
    </>
  );
}
