import { Empty } from "../components/Panel";
import { withoutLabels } from "../lib/selector";
import { decodeRange } from "../lib/time";
import { useDeploys } from "../state/deploys";
import { VERSION_LABELS } from "../state/labels";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";
import { acrossDeploy, beforeAndAfter } from "./sides";

/** The ways to start a comparison. */
export function CompareChoices({ scope }: { scope: Scope }) {
  const { deploys, loading } = useDeploys(scope, withoutLabels(scope.state.where, VERSION_LABELS));
  const deploy = deploys.at(-1);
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
            ? `${deploy.service && `${deploy.service}: `}before and after ${deploy.name}`
            : loading
              ? "Looking for one"
              : "No service was restarted or changed its version in this time",
          deploy ? () => navigate(acrossDeploy(deploy)) : null,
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
