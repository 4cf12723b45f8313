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

/** Each part of a filter, with what is left of the filter without it. */
function partsOf(filter: string | readonly string[]) {
  if (typeof filter === "string") {
    return splitPattern(filter).map(({ name, part }, _, all) => ({
      name,
      rest: anyOf(all.map((each) => each.part).filter((each) => each !== part)),
    }));
  }
  return filter.map((pattern) => ({
    name: splitPattern(pattern)
      .map(({ name }) => name)
      .join(" or "),
    rest: filter.filter((each) => each !== pattern),
  }));
}

/** A chip for each function, so that each can be taken back alone. */
export function FilterChips({ state }: { state: State }) {
  const chips = FILTERS.flatMap(([key, label]) =>
    partsOf(state[key]).map(({ name, rest }) => (
      <Chip key={key + name} label={label} onRemove={() => navigate({ [key]: rest })}>
        <code title={name}>{name}</code>
      </Chip>
    )),
  );
  return chips.length > 0 ? <div class="query">{chips}</div> : null;
}
