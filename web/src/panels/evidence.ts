// Where the page shows what a finding rests on.

import type { Finding } from "../api/types";
import { withLabel, withoutLabels } from "../lib/selector";
import { encodeSpan } from "../lib/time";
import type { Change } from "../state/url";

export function evidenceOf(finding: Finding): Change {
  // A regression is judged without its warm-up.
  const selection = encodeSpan(finding.warm_from ?? finding.from, finding.to);
  const common = { type: finding.type, where: finding.where, selection, focus: [], ignore: "" };
  if (finding.lock) {
    const where = withLabel(finding.where, "lock", null);
    return { ...common, view: "locks", where, lock: finding.lock };
  }
  switch (finding.kind) {
    case "regression":
      return {
        ...common,
        view: "compare",
        by: "caller",
        base_where: finding.base_where ?? "",
        base_selection: encodeSpan(finding.base_from, finding.base_to),
        base_file: "",
      };
    case "spike":
      return { ...common, view: "heatmap", by: "caller" };
    case "stall":
    case "wait":
    case "collection":
    case "throttling":
      return { ...common, view: "flame", by: "caller" };
    case "deadlock":
    case "contention":
      return { ...common, view: "locks" };
    case "leak":
    case "oom":
      // What came before, and a restart after it, belong to the picture.
      return {
        ...common,
        view: "memory",
        where: withoutLabels(finding.where, ["pid", "backing"]),
        selection: "",
      };
  }
}
