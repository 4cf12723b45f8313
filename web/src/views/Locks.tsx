import { type Request, useApi } from "../api/request";
import type { Params, Top, TopRow } from "../api/types";
import { Card, Empty, Loaded, Notes } from "../components/Panel";
import { type Column, largestShare, ShareBar, Table } from "../components/Table";
import { FlamePanel } from "../flame/FlamePanel";
import { OwnCodeToggle } from "../flame/FlameTools";
import { useFlameTree, type ZoomKey } from "../flame/useFlameTree";
import { formatShare, formatValue } from "../lib/format";
import { SERVICE, withLabel } from "../lib/selector";
import { FunctionName, NameParts } from "../panels/FunctionName";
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
          <NameParts name={lockName(name)} />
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

function LockTable({ request, chosen }: { request: Request<Top>; chosen: string | undefined }) {
  return (
    <Card title="Contended locks">
      <Loaded request={request}>
        {(top) =>
          top.rows.length === 0 ? (
            <Empty
              title={
                top.unfiltered_total
                  ? "The filters leave no wait for a lock"
                  : "No wait for a lock was seen"
              }
            >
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
  );
}

/** Many locks have only an address, so the service is all that tells whose they are. */
function LockTitle({ name, params }: { name: string; params: Params }) {
  const services = useApi("top", { ...params, by: `label:${SERVICE}`, n: 3 }).data?.rows ?? [];
  const names = services.map((row) => row.name).filter((each) => each !== "[none]");
  return (
    <h2 class="clip" title={[name, ...names].join(", ")}>
      <code>{lockName(name)}</code>
      {names.length > 0 && ` in ${names.join(", ")}`}
    </h2>
  );
}

interface SideProps {
  title: string;
  params: Params;
  state: State;
  zoomKey: ZoomKey;
}

function Side({ title, params, state, zoomKey }: SideProps) {
  // By caller, so that the answer is the program's function and not the lock routine.
  const chief = useApi("top", { ...params, by: "caller", n: 1 }).data?.rows[0];
  // This view has no controls for these, so they must not linger from another.
  const plain = { ...state, type: String(params.type), search: "", inverted: false, fold: false };
  const tree = useFlameTree("tree", params, plain, zoomKey);
  const heading = (
    <>
      <h2>{title}</h2>
      {chief && (
        <span class="chief">
          <FunctionName name={chief.name} type={String(params.type)} />
          <span class="muted">{formatShare(chief.self_share.value)}</span>
        </span>
      )}
    </>
  );
  // The details of a function must be those of the side that it was chosen on. A click does not
  // always move the focus.
  const takeType = () =>
    amend({ type: String(params.type), zoom: state.zoom, holder_zoom: state.holder_zoom });
  return (
    <div onFocusIn={takeType} onPointerDown={takeType}>
      <Card title={title} heading={heading}>
        <FlamePanel label={title} request={tree} state={plain} zoomKey={zoomKey} />
      </Card>
    </div>
  );
}

export function Locks({ scope }: { scope: Scope }) {
  const { state, catalog } = scope;
  const waits = { ...scope.params, type: "lock", focus: state.focus, ignore: state.ignore };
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
        <LockTable request={locks} chosen={chosen} />
      </div>
      <div class="subject">
        {chosen !== undefined && <LockTitle name={chosen} params={{ ...waits, where }} />}
        <Trust params={{ ...waits, where }} byCaller />
        {chosen !== undefined && <OwnCodeToggle />}
      </div>
      {chosen !== undefined && (
        <div class="pair">
          <Side title="Who waits" params={{ ...waits, where }} state={state} zoomKey="zoom" />
          {hasType(catalog, "lock_blame") ? (
            <Side
              title="Who holds it"
              params={{
                ...waits,
                where,
                type: "lock_blame",
                focus: state.holder_focus,
                ignore: state.holder_ignore,
              }}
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
