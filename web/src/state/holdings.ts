// Which types each service has. Imported profiles keep their own names for them, such as `samples`.

import { useRef } from "preact/hooks";
import { useApi, useApiEach } from "../api/request";
import type { Answers } from "../api/types";
import { SERVICE } from "../lib/selector";
import { rangeParams } from "../lib/time";
import { type Scope, typesOf } from "./scope";

const servicesIn = (answer: Answers["labels"] | null | undefined) =>
  answer?.labels.find(({ name }) => name === SERVICE)?.values ?? [];

/**
 * The services that match `where` but have no sample of the scope's type, with the types that they
 * have. Those that `isIdle` accounts for are not looked into.
 */
export function useOtherTypes(
  scope: Scope,
  where: string | null,
  isIdle: (service: string) => boolean = () => false,
): Map<string, string[]> {
  const params = { ...scope.origin, ...rangeParams(scope.window), where: where ?? "" };
  const all = useApi("labels", where === null ? null : params);
  const own = useApi("labels", where === null ? null : { ...params, type: scope.type.name });
  const present = new Set(servicesIn(own.data));
  const known = own.data && !own.loading && !all.loading;
  const lacking = known
    ? servicesIn(all.data).filter((name) => !present.has(name) && !isIdle(name))
    : [];
  const types = lacking.length > 0 ? typesOf("flame", scope.catalog).map(({ name }) => name) : [];
  const answers = useApiEach(
    "labels",
    types.map((type) => ({ ...params, type })),
  );
  const typesFor = (service: string) =>
    types.filter((_, at) => servicesIn(answers?.[at]).includes(service));
  const found = lacking.map((service) => [service, typesFor(service)] as const);
  const fresh = new Map(found.filter(([, held]) => held.length > 0));

  // The last answer stays during a refresh, so that rows do not come and go.
  const question = JSON.stringify([scope.state.file, scope.type.name, where]);
  const last = useRef({ question, fresh });
  const loading = own.loading || all.loading || (types.length > 0 && answers === null);
  if (!loading || last.current.question !== question) last.current = { question, fresh };
  return last.current.fresh;
}
