import { Empty } from "../components/Panel";
import { serviceTitle, VERSION_LABELS, withoutLabels } from "../lib/selector";
import { decodeRange, encodeSpan } from "../lib/time";
import { useDeploys } from "../state/deploys";
import { navigate } from "../state/location";
import { resolveWindow, type Scope } from "../state/scope";
import { acrossDeploy, beforeAndAfter } from "./sides";

/** The last deploy in the window, or else the last of all, with a range that shows it. */
function useLastDeploy(scope: Scope) {
  const where = withoutLabels(scope.state.where, VERSION_LABELS);
  const near = useDeploys(scope, where);
  const all = resolveWindow("all", scope.catalog);
  const widens = !near.loading && near.deploys.length === 0 && all.from < scope.window.from;
  const far = useDeploys(
    { ...scope, window: { ...all, to: scope.window.to } },
    widens ? where : null,
  );
  const deploy = (widens ? far : near).deploys.at(-1);
  const range = widens ? encodeSpan(deploy?.base_from, deploy?.to) : scope.state.range;
  return { deploy, range, loading: near.loading || far.loading };
}

/** The ways to start a comparison. */
export function CompareChoices({ scope }: { scope: Scope }) {
  const { deploy, range, loading } = useLastDeploy(scope);
  const selection = decodeRange(scope.state.selection);
  const choice = (title: string, text: string, action: (() => void) | null) => (
    <button class="choice" disabled={!action} onClick={action ?? undefined}>
      <b>{title}</b>
      <span>{text}</span>
    </button>
  );
  return (
    <Empty title="What should be compared?">
      <div class="choices" aria-busy={loading}>
        {choice(
          "The last deploy",
          deploy
            ? `${deploy.service && `${serviceTitle(deploy)}: `}before and after ${deploy.name}`
            : loading
              ? "Looking for one"
              : "No service was restarted or changed its version",
          deploy ? () => navigate({ ...acrossDeploy(deploy), range }) : null,
        )}
        {choice(
          "Two times",
          selection ? "The selection against the time before it" : "Drag out each on a timeline",
          scope.timed ? () => navigate(beforeAndAfter(scope.window, selection)) : null,
        )}
        {choice("Two selectors", "Such as one host against another", () =>
          navigate({ base_where: scope.state.where || "{}" }),
        )}
        {choice("A file", "Any profile as the base", () =>
          document.getElementById("file-input")?.click(),
        )}
      </div>
    </Empty>
  );
}
