import { splitName, splitOffset } from "../flame/names";
import { navigate } from "../state/location";

/** Short of room, a name gives up its arguments and scopes first, and an offset last. */
export function NameParts({ name }: { name: string }) {
  const place = splitOffset(name);
  if (place) {
    return (
      <>
        <span class="clip">{place.file}</span>
        {place.offset}
      </>
    );
  }
  const { scope, own, rest } = splitName(name);
  return (
    <>
      {scope && (
        <span class="scope clip">
          <bdi>{scope}</bdi>
        </span>
      )}
      <span class="clip">{own}</span>
      {rest && <span class="rest clip">{rest}</span>}
    </>
  );
}

/** Opens the function's details. `type` is that of its samples, where a view shows several. */
export function FunctionName({ name, type }: { name: string; type?: string }) {
  return (
    <button
      class="function"
      title={name}
      aria-label={name}
      onClick={() => navigate({ function: name, ...(type && { type }) })}
    >
      <NameParts name={name} />
    </button>
  );
}
