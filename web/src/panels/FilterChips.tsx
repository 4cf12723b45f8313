import { Chip } from "../components/controls";
import { anyOf, splitPattern } from "../flame/names";
import { navigate } from "../state/location";
import type { State } from "../state/url";

const FILTERS = [
  ["focus", "Focus"],
  ["ignore", "Hidden"],
  ["holder_focus", "Holder in focus"],
  ["holder_ignore", "Hidden holder"],
  ["own", "Own code"],
] as const;

/** A chip for each function, so that each can be taken back alone. */
export function FilterChips({ state }: { state: State }) {
  const chips = FILTERS.flatMap(([key, label]) =>
    splitPattern(state[key]).map(({ name, part }, _, all) => {
      const rest = anyOf(all.map((each) => each.part).filter((each) => each !== part));
      return (
        <Chip key={key + part} label={label} onRemove={() => navigate({ [key]: rest })}>
          <code title={name}>{name}</code>
        </Chip>
      );
    }),
  );
  return chips.length > 0 ? <div class="query">{chips}</div> : null;
}
