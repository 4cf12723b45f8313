import type { ComponentChildren } from "preact";
import { Empty } from "../components/Panel";
import { labelValue, SERVICE, withLabel } from "../lib/selector";
import { useOtherTypes } from "../state/holdings";
import { linkTo } from "../state/location";
import type { Scope } from "../state/scope";

/** Of these the server tells why there are none, and what would collect them. */
const EXPLAINED = /^(heap|alloc|tasks)/;

/** Stands in for its children where the chosen service lacks the chosen type. */
export function OrOtherTypes({ scope, children }: { scope: Scope; children: ComponentChildren }) {
  const { state, type, view } = scope;
  const service = labelValue(state.where, SERVICE) ?? "";
  const asked = service !== "" && ["flame", "heatmap"].includes(view) && !EXPLAINED.test(type.name);
  const types = useOtherTypes(scope, asked ? withLabel("", SERVICE, service) : null).get(service);
  if (!types) return <>{children}</>;
  return (
    <Empty title={`${service} has no ${type.name} samples in this time`}>
      <p class="query">
        It has
        {types.map((name) => (
          <a key={name} href={linkTo({ view: "flame", type: name })}>
            {name}
          </a>
        ))}
      </p>
    </Empty>
  );
}
