import { splitName } from "../flame/names";
import { navigate } from "../state/location";

/** Opens the function's details. Short of room, it gives up its arguments and scopes first. */
export function FunctionName({ name }: { name: string }) {
  const { scope, own, rest } = splitName(name);
  return (
    <button
      class="function"
      title={name}
      aria-label={name}
      onClick={() => navigate({ function: name })}
    >
      {scope && (
        <span class="scope clip">
          <bdi>{scope}</bdi>
        </span>
      )}
      <span class="clip">{own}</span>
      {rest && <span class="rest clip">{rest}</span>}
    </button>
  );
}
