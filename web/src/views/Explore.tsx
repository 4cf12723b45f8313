import { ProfilePanels } from "../panels/ProfilePanels";
import { Timeline } from "../panels/Timeline";
import type { Scope } from "../state/scope";

export function Explore({ scope }: { scope: Scope }) {
  return (
    <>
      <Timeline scope={scope} group={scope.type.name === "wall" ? "state" : ""} />
      <ProfilePanels params={scope.params} state={scope.state} />
    </>
  );
}
