// The page as a server shows it: finds out what the source holds, then shows the chosen view.

import type { JSX } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { wantsToken } from "../api/client";
import { type Request, useApi } from "../api/request";
import type { Catalog } from "../api/types";
import { type Ranking, RankingLinkContext } from "../components/Advice";
import { Empty, Failure } from "../components/Panel";
import { FunctionPanel } from "../panels/FunctionPanel";
import { OrOtherTypes } from "../panels/OtherTypes";
import { useSelectorFault } from "../state/labels";
import { linkTo, navigate, useUrlState } from "../state/location";
import { OnlyOwnContext, useOnlyOwn } from "../state/own";
import { hasStacks, hasType, isLive, isOverview, resolveScope, type Scope } from "../state/scope";
import type { State, View } from "../state/url";
import { Compare } from "../views/Compare";
import { Explore } from "../views/Explore";
import { HeatMapView } from "../views/HeatMapView";
import { Home } from "../views/Home";
import { Locks } from "../views/Locks";
import { Memory } from "../views/Memory";
import { ServiceView } from "../views/ServiceView";
import { hasBase } from "../views/sides";
import { ThreadsView } from "../views/ThreadsView";
import { Welcome } from "../views/Welcome";
import { Header, VIEW_NAMES } from "./Header";
import { QueryBar } from "./QueryBar";
import { LIVE_MILLISECONDS, useCatchUp, useRefreshTimer } from "./refresh";
import { SignIn, useRefusal } from "./SignIn";

const VIEW_OF: Record<View, (props: { scope: Scope }) => JSX.Element> = {
  home: Home,
  service: ServiceView,
  flame: Explore,
  heatmap: HeatMapView,
  threads: ThreadsView,
  compare: Compare,
  locks: Locks,
  memory: Memory,
};

const FIRST_DATA_MILLISECONDS = 2000;

const newSnapshot = () => Math.random().toString(36).slice(2);

function scopeOf(state: State, { data, key }: Request<Catalog>): Scope | null {
  const asked = new URLSearchParams(key);
  if (!data?.from || (asked.get("file") ?? "") !== state.file) return null;
  return resolveScope(state, data, asked.get("snapshot") ?? "");
}

/** The newest catalog that loaded, so that a refresh that fails leaves the page as it was. */
function useLastGood(request: Request<Catalog>): Request<Catalog> {
  const good = useRef(request);
  if (request.data || wantsToken(request.error)) good.current = request;
  return good.current;
}

function linkToRanking(scope: Scope, { type, byCaller }: Ranking): string | null {
  const shown = type || scope.type.name;
  if (!hasType(scope.catalog, shown)) return null;
  const view = hasStacks(shown) ? "flame" : "memory";
  return linkTo({ view, type: shown, by: byCaller ? "caller" : "" });
}

/** The chosen view, below the controls that choose its samples. */
function Content({ scope, onRefresh }: { scope: Scope; onRefresh: () => void }) {
  const Shown = VIEW_OF[scope.view];
  const fault = useSelectorFault(scope);
  // A comparison holds its own selectors, which must stay there to be mended.
  const stopped = fault !== "" && !(scope.view === "compare" && hasBase(scope.state));
  return (
    <RankingLinkContext.Provider value={(ranking) => linkToRanking(scope, ranking)}>
      <QueryBar scope={scope} onRefresh={onRefresh} />
      {stopped ? (
        <Failure message={fault} />
      ) : (
        <OrOtherTypes scope={scope}>
          <Shown scope={scope} />
        </OrOtherTypes>
      )}
    </RankingLinkContext.Provider>
  );
}

function Unavailable(props: { message: string; state: State; onRetry: () => void }) {
  return (
    <Empty title="Nothing could be loaded">
      <Failure message={props.message} />
      {props.state.file ? (
        <button onClick={() => navigate({ file: "", view: "" })}>Close the file</button>
      ) : (
        <button onClick={props.onRetry}>Try again</button>
      )}
    </Empty>
  );
}

export function App() {
  const state = useUrlState();
  const [snapshot, setSnapshot] = useState(newSnapshot);
  const refresh = useCallback(() => setSnapshot(newSnapshot()), []);
  const catalog = useApi("catalog", { file: state.file, snapshot });
  const lastGood = useLastGood(catalog);
  const [refusal, forgetRefusal] = useRefusal();
  const needsToken = refusal !== null;
  const scope = needsToken ? null : scopeOf(state, lastGood);
  const { error } = catalog;
  const empty = !needsToken && catalog.data?.from === null ? catalog.data : null;
  const pause = empty?.live
    ? FIRST_DATA_MILLISECONDS
    : scope && isLive(scope)
      ? LIVE_MILLISECONDS
      : null;
  useRefreshTimer(refresh, needsToken ? null : pause);
  useCatchUp(refresh, scope);

  const showsStacks =
    scope && !isOverview(scope.view) && hasStacks(scope.type.name) && scope.type.name !== "";
  const onlyOwn = useOnlyOwn(state, showsStacks ? scope.params : null);

  const main = useRef<HTMLElement>(null);
  const view = scope?.view;
  useEffect(() => {
    main.current?.scrollTo(0, 0);
    document
      .querySelector("nav [aria-current]")
      ?.scrollIntoView({ inline: "center", block: "nearest" });
  }, [view]);

  const title = [scope && VIEW_NAMES[scope.view], catalog.data?.title, "Pilotlight"];
  document.title = title.filter(Boolean).join(" · ");
  return (
    <OnlyOwnContext.Provider value={onlyOwn}>
      <Header scope={scope} state={state} signedOut={needsToken} onSignOut={refresh} />
      <main ref={main}>
        {refusal && (
          <SignIn
            refusal={refusal}
            onToken={() => {
              forgetRefusal();
              refresh();
            }}
          />
        )}
        {error && scope && <Failure message={`could not refresh: ${error.message}`} />}
        {error && !scope && !needsToken && (
          <Unavailable message={error.message} state={state} onRetry={refresh} />
        )}
        {empty && <Welcome catalog={empty} />}
        {scope && <Content scope={scope} onRefresh={refresh} />}
        {!scope && !empty && !needsToken && catalog.loading && (
          <div class="skeleton" role="status" aria-label="Loading" />
        )}
      </main>
      {scope && state.function !== "" && <FunctionPanel scope={scope} />}
    </OnlyOwnContext.Provider>
  );
}
