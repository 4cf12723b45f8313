import { useApi } from "../api/request";
import type { Params, Top, TopRow } from "../api/types";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { type Column, largestShare, ShareBar, Table } from "../components/Table";
import { FlamePanel } from "../flame/FlamePanel";
import { formatShare, formatValue } from "../lib/format";
import { withLabel } from "../lib/selector";
import { Timeline } from "../panels/Timeline";
import { Trust } from "../panels/Trust";
import { amend, navigate } from "../state/location";
import { hasType, type Scope } from "../state/scope";
import type { State } from "../state/url";

const lockName = (name: string) => (name === "[none]" ? "(unnamed)" : name);

function columnsOf({ rows, unit }: Top): Column<TopRow>[] {
  const most = largestShare(rows.map((row) => row.self_share));
  return [
    {
      key: "name",
      title: "Lock",
      class: "name",
      cell: ({ name }) => (
        <button class="function" title={name} onClick={() => navigate({ lock: name })}>
          <span class="clip">{lockName(name)}</span>
        </button>
      ),
    },
    { key: "time", title: "Waited", class: "number", cell: (row) => formatValue(row.self, unit) },
    {
      key: "share",
      title: "Share",
      class: "bars",
      cell: (row) => (
        <ShareBar share={row.self_share} most={most} amount={formatValue(row.self, unit)} />
      ),
    },
  ];
}

interface SideProps {
  title: string;
  params: Params;
  state: State;
  zoomKey: "zoom" | "holder_zoom";
}

function Side({ title, params, state, zoomKey }: SideProps) {
  // By caller, so that the answer is the program's function and not the lock routine.
  const chief = useApi("top", { ...params, by: "caller", n: 1 }).data?.rows[0];
  const heading = (
    <>
      <h2>{title}</h2>
      {chief && (
        <span class="chief">
          <code class="clip" title={chief.name}>
            {chief.name}
          </code>
          <span class="muted">{formatShare(chief.self_share.value)}</span>
        </span>
      )}
    </>
  );
  // The details of a function must be those of the side that it was chosen on.
  const takeType = () =>
    amend({ type: String(params.type), zoom: state.zoom, holder_zoom: state.holder_zoom });
  return (
    <div onFocusIn={takeType}>
      <Card title={title} heading={heading}>
        <FlamePanel label={title} params={params} state={state} zoomKey={zoomKey} />
      </Card>
    </div>
  );
}

export function Locks({ scope }: { scope: Scope }) {
  const { state, catalog } = scope;
  const waits = { ...scope.params, type: "lock" };
  const collected = hasType(catalog, "lock");
  const locks = useApi("top", collected ? { ...waits, by: "label:lock", n: 200 } : null);
  if (!collected) {
    return (
      <Empty title="Lock waits were not collected">
        <p>
          Capture with <code>-t lock,lock_blame</code> or <code>-t all</code>, as root, to see who
          waits for each lock and who holds it.
        </p>
      </Empty>
    );
  }

  const chosen = state.lock || locks.data?.rows[0]?.name;
  const where = withLabel(state.where, "lock", chosen === "[none]" ? "" : (chosen ?? null));
  return (
    <>
      <div class="split locks">
        <Timeline scope={{ ...scope, params: waits }} />
        <Card title="Contended locks">
          <Loaded request={locks}>
            {(top) =>
              top.rows.length === 0 ? (
                <Empty title="No thread waited for a lock">
                  <Notes notes={top.notes} />
                </Empty>
              ) : (
                <Table
                  rows={top.rows}
                  columns={columnsOf(top)}
                  isChosen={({ name }) => name === chosen}
                  onChoose={({ name }) => navigate({ lock: name })}
                />
              )
            }
          </Loaded>
        </Card>
      </div>
      <Trust params={{ ...waits, where }} />
      {chosen !== undefined && (
        <div class="pair">
          <Side title="Who waits" params={{ ...waits, where }} state={state} zoomKey="zoom" />
          {hasType(catalog, "lock_blame") ? (
            <Side
              title="Who holds it"
              params={{ ...waits, where, type: "lock_blame" }}
              state={state}
              zoomKey="holder_zoom"
            />
          ) : (
            <Card title="Who holds it">
              <Empty title="Holders were not collected">
                <p>
                  Capture with <code>-t lock,lock_blame</code>.
                </p>
              </Empty>
            </Card>
          )}
        </div>
      )}
    </>
  );
}
