import { Empty } from "../components/Panel";
import { decodeRange } from "../lib/time";
import { navigate } from "../state/location";
import type { Scope } from "../state/scope";
import type { Change } from "../state/url";
import { beforeAndAfter } from "./sides";

interface Props {
  scope: Scope;
  deploy: Change | null;
  /** Whether a deploy may yet be found. */
  loading: boolean;
}

/** The ways to start a comparison. */
export function CompareChoices({ scope, deploy, loading }: Props) {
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
          deploy || loading
            ? "The newest version against the one before it"
            : "Choose a service that has run in two versions",
          deploy && (() => navigate(deploy)),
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
