import { ProfilePanels } from "../panels/ProfilePanels";
import { Timeline } from "../panels/Timeline";
import { useWindowLabels } from "../state/labels";
import type { Scope } from "../state/scope";

const USUAL_GROUPS = new Map([
  ["wall", "state"],
  ["offcpu", "wait"],
]);

export function Explore({ scope }: { scope: Scope }) {
  const labels = useWindowLabels(scope);
  return (
    <>
      <Timeline scope={scope} group={USUAL_GROUPS.get(scope.type.name)} />
      <ProfilePanels params={scope.params} state={scope.state} labels={labels} />
    </>
  );
}
