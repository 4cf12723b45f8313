// Which types each service has. Imported profiles keep their own names for them, such as `samples`.

import { useApi, useApiEach } from "../api/request";
import type { Answers } from "../api/types";
import { SERVICE } from "../lib/selector";
import { rangeParams } from "../lib/time";
import { type Scope, typesOf } from "./scope";

const servicesIn = (answer: Answers["labels"] | null | undefined) =>
  answer?.labels.find(({ name }) => name === SERVICE)?.values ?? [];

/** The services that match `where` but have no sample of the scope's type, with the types that they have. */
export function useOtherTypes(scope: Scope, where: string | null): Map<string, string[]> {
  const params = { ...scope.origin, ...rangeParams(scope.window), where: where ?? "" };
  const all = useApi("labels", where === null ? null : params);
  const own = useApi("labels", where === null ? null : { ...params, type: scope.type.name });
  const present = new Set(servicesIn(own.data));
  const known = own.data && !own.loading && !all.loading;
  const lacking = known ? servicesIn(all.data).filter((name) => !present.has(name)) : [];
  const types = lacking.length > 0 ? typesOf("flame", scope.catalog).map(({ name }) => name) : [];
  const answers = useApiEach(
    "labels",
    types.map((type) => ({ ...params, type })),
  );
  const typesFor = (service: string) =>
    types.filter((_, at) => servicesIn(answers?.[at]).includes(service));
  const found = lacking.map((service) => [service, typesFor(service)] as const);
  return new Map(found.filter(([, held]) => held.length > 0));
}
