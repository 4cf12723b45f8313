// The HTML report: the viewer over the one profile that the file holds.

import { render } from "preact";
import { BackendContext } from "../api/request";
import { dropStrayClicks } from "../components/clicks";
import { Logo } from "../components/Icon";
import { formatRange, parseRange } from "../lib/time";
import { FilterChips } from "../panels/FilterChips";
import { ProfilePanels } from "../panels/ProfilePanels";
import { Sheet } from "../panels/Sheet";
import { Preferences } from "../shell/Preferences";
import { useUrlState } from "../state/location";
import { OnlyOwnContext, usualGrouping } from "../state/own";
import { type ExportedProfile, reportBackend } from "./backend";

function ReportPage({ report: { title, tree, only_own } }: { report: ExportedProfile }) {
  const state = useUrlState();
  const params = { focus: state.focus, ignore: state.ignore };
  const range = tree.from && tree.to ? parseRange(tree.from, tree.to) : null;
  // The table has no choice of ranking, so only own code can rank waits by who waited.
  const ownAtFirst = only_own || usualGrouping(tree.type) === "caller";
  return (
    <OnlyOwnContext.Provider value={state.frames === "" ? ownAtFirst : state.frames === "own"}>
      <header class="top">
        <span class="brand">
          <Logo />
          Pilotlight
        </span>
        <p class="clip" title={title}>
          <b>{title}</b>
          <span class="muted">
            {` · ${tree.type}`}
            {range && range.to - range.from > 2 && ` · ${formatRange(range)}`}
          </span>
        </p>
        <div class="tools">
          <Preferences />
        </div>
      </header>
      <main>
        <FilterChips state={state} />
        <ProfilePanels params={params} state={state} plain />
      </main>
      {state.function !== "" && <Sheet params={params} state={state} />}
    </OnlyOwnContext.Provider>
  );
}

const report = JSON.parse(document.getElementById("profile")?.textContent ?? "") as ExportedProfile;
document.title = `${report.title} · Pilotlight`;
dropStrayClicks();
render(
  <BackendContext.Provider value={reportBackend(report)}>
    <ReportPage report={report} />
  </BackendContext.Provider>,
  document.getElementById("app") ?? document.body,
);
