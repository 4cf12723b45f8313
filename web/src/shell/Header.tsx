import { token } from "../api/client";
import { IconButton, Logo } from "../components/Icon";
import { useShortcuts } from "../components/keys";
import { linkTo, navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { goHome, type State, type View, VIEWS } from "../state/url";
import { comparesColumns } from "../views/sides";
import { forAllTime } from "../views/workingTime";
import { ExportMenu } from "./ExportMenu";
import { FileOpener } from "./FileOpener";
import { Preferences } from "./Preferences";

export const VIEW_NAMES: Record<View, string> = {
  home: "Home",
  service: "Why slow?",
  flame: "Flame graph",
  heatmap: "Heat map",
  threads: "Threads",
  compare: "Compare",
  locks: "Locks",
  memory: "Memory",
};

interface Props {
  scope: Scope | null;
  state: State;
  signedOut: boolean;
  onSignOut: () => void;
}

export function Header({ scope, state, signedOut, onSignOut }: Props) {
  const open = (view: View) => {
    if (view === "service") return { view, where: forAllTime(state.where) };
    return view === "home" ? goHome(state) : { view };
  };
  useShortcuts(Object.fromEntries(VIEWS.map((view, at) => [at + 1, () => navigate(open(view))])));
  const signOut = () => {
    token.clear();
    onSignOut();
  };
  return (
    <header class="top">
      <a class="brand" href="#/">
        <Logo />
        Pilotlight
      </a>
      <nav aria-label="Views">
        {scope &&
          VIEWS.map((view) => (
            <a
              key={view}
              href={linkTo(open(view))}
              aria-current={view === scope.view ? "page" : undefined}
            >
              {VIEW_NAMES[view]}
            </a>
          ))}
      </nav>
      <div class="tools">
        {!signedOut && (
          <FileOpener comparing={scope?.view === "compare" && !comparesColumns(scope)} />
        )}
        {scope && <ExportMenu scope={scope} />}
        <Preferences />
        {!signedOut && token.get() && (
          <IconButton name="leave" label="Sign out" onClick={signOut} />
        )}
      </div>
    </header>
  );
}
