import { Chip } from "../components/controls";
import { describePattern } from "../flame/names";
import { navigate } from "../state/location";
import type { State } from "../state/url";

export function FilterChips({ state: { focus, ignore, own } }: { state: State }) {
  if (focus === "" && ignore === "" && own === "") return null;
  return (
    <div class="query">
      {focus && (
        <Chip label="Focus" onRemove={() => navigate({ focus: "" })}>
          <code>{describePattern(focus)}</code>
        </Chip>
      )}
      {ignore && (
        <Chip label="Hidden" onRemove={() => navigate({ ignore: "" })}>
          <code>{describePattern(ignore)}</code>
        </Chip>
      )}
      {own && (
        <Chip label="Own code" onRemove={() => navigate({ own: "" })}>
          <code>{own}</code>
        </Chip>
      )}
    </div>
  );
}
