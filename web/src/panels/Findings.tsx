import { useApi } from "../api/request";
import type { Finding } from "../api/types";
import { Icon } from "../components/Icon";
import { Card, Empty, Loaded, Notes, sentence } from "../components/Panel";
import { withLabel } from "../lib/selector";
import { encodeRange, formatRange, parseRange } from "../lib/time";
import { linkTo } from "../state/location";
import type { Scope } from "../state/scope";
import type { Change } from "../state/url";

const KINDS: Record<Finding["kind"], string> = {
  regression: "Regression",
  spike: "Spike",
  contention: "Contended lock",
  leak: "Leak",
  deadlock: "Deadlock",
  stall: "Stall",
  collection: "Garbage collection",
  wait: "Slow wait",
};

function evidenceOf(finding: Finding): Change {
  const span = (from?: string, to?: string) =>
    from && to ? encodeRange(parseRange(from, to)) : "";
  const selection = span(finding.from, finding.to);
  const common = { type: finding.type, where: finding.where, selection: "", focus: "", ignore: "" };
  switch (finding.kind) {
    case "regression":
      return {
        ...common,
        view: "compare",
        base_where: finding.base_where ?? "",
        selection,
        base_selection: span(finding.base_from, finding.base_to),
        base_file: "",
      };
    case "spike":
      return {
        ...common,
        view: "heatmap",
        selection,
      };
    case "stall":
    case "wait":
    case "collection":
      return { ...common, view: "flame", selection };
    case "deadlock":
    case "contention":
      return {
        ...common,
        view: "locks",
        where: withLabel(finding.where, "lock", null),
        lock: finding.lock ?? "",
      };
    case "leak":
      return { ...common, view: "memory" };
  }
}

function FindingLink({ finding }: { finding: Finding }) {
  const { service, summary } = finding;
  return (
    <a class="finding" href={linkTo(evidenceOf(finding))}>
      <div>
        <span class={`badge ${finding.kind}`}>{KINDS[finding.kind]}</span>
        <b class="clip">{service}</b>
      </div>
      <p>
        {sentence(summary.startsWith(`${service}: `) ? summary.slice(service.length + 2) : summary)}
      </p>
      <small>{formatRange(parseRange(finding.from, finding.to))}</small>
      <Icon name="right" />
    </a>
  );
}

export function Findings({ scope }: { scope: Scope }) {
  const request = useApi("findings", { ...scope.params, type: "" });
  return (
    <Card title="Findings" class="findings">
      <Loaded request={request}>
        {({ findings, searched, notes }) =>
          findings.length === 0 ? (
            <Empty title="Nothing stands out">
              {searched.length > 0 && <p>Searched for {searched.join("; ")}.</p>}
              <Notes notes={notes} />
            </Empty>
          ) : (
            <div class="scroll">
              {findings.map((finding, at) => (
                <FindingLink key={at} finding={finding} />
              ))}
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}
