import { useApi } from "../api/request";
import type { Finding, Unsearched } from "../api/types";
import { Icon } from "../components/Icon";
import { Card, Empty, Loaded, Notes, sentence } from "../components/Panel";
import { formatCount, formatValue } from "../lib/format";
import { serviceTitle } from "../lib/selector";
import { formatClock, formatDay, formatRange, parseRange } from "../lib/time";
import { linkTo } from "../state/location";
import type { Scope } from "../state/scope";
import { evidenceOf } from "./evidence";

const KINDS: Record<Finding["kind"], string> = {
  regression: "Regression",
  spike: "Spike",
  contention: "Contended lock",
  leak: "Leak",
  oom: "Out of memory",
  deadlock: "Deadlock",
  stall: "Stall",
  collection: "Garbage collection",
  throttling: "CPU limit",
  wait: "Slow wait",
};
const SERVICES_NAMED = 6;

function whenOf({ from, to, ongoing }: Finding): string {
  const range = parseRange(from, to);
  const length = formatValue(range.to - range.from, "milliseconds");
  return ongoing
    ? `Since ${formatDay(range.from)} ${formatClock(range.from)} · ${length} and still going`
    : `${formatRange(range)} · ${length}`;
}

export function FindingLink({ finding }: { finding: Finding }) {
  const { summary, command } = finding;
  const service = serviceTitle(finding);
  const whole = summary.startsWith(`${service}: `) ? summary.slice(service.length + 2) : summary;
  // The command stands below, where it can be copied.
  const text = command ? whole.replace(/\. [^.`]*`[^`]*`\.?$/, "") : whole;
  return (
    <>
      <a class="finding" href={linkTo(evidenceOf(finding))}>
        <div>
          <span class={`badge ${finding.kind}`}>{KINDS[finding.kind]}</span>
          <b class="clip" title={service}>
            {service}
          </b>
        </div>
        {/* A function's name keeps its case. */}
        <p>{finding.function && text.startsWith(finding.function) ? `${text}.` : sentence(text)}</p>
        <small>{whenOf(finding)}</small>
        <Icon name="right" />
      </a>
      {command && (
        <p class="command">
          <small>To learn the function, run on its host</small>
          <code>{command}</code>
        </p>
      )}
    </>
  );
}

function listServices(services: readonly string[]): string {
  const named = services.filter(Boolean);
  const more = named.length - SERVICES_NAMED;
  const list = named.slice(0, SERVICES_NAMED).join(", ");
  return list && ` in ${list}${more > 0 ? ` and ${formatCount(more)} more` : ""}`;
}

/** So that no finding is not taken for no problem. */
export function NotSearched({ unsearched }: { unsearched: readonly Unsearched[] }) {
  if (unsearched.length === 0) return null;
  return (
    <section class="unsearched" aria-label="Not searched">
      <h3>Could not look for</h3>
      {unsearched.map(({ sought, services, reason }) => (
        <p key={sought + reason}>
          <span title={services.join(", ")}>
            {sentence(`${sought} ${listServices(services).trim()}`.trim())}
          </span>{" "}
          <span class="muted">{sentence(reason)}</span>
        </p>
      ))}
    </section>
  );
}

export function Findings({ scope }: { scope: Scope }) {
  const request = useApi("findings", { ...scope.params, type: "" });
  return (
    <Card title="Findings" class="findings">
      <Loaded request={request}>
        {({ findings, searched, unsearched, notes }) => (
          <div class="scroll">
            {findings.map((finding, at) => (
              <FindingLink key={at} finding={finding} />
            ))}
            {findings.length === 0 && (
              <Empty
                title={`Nothing stands out${unsearched.length > 0 ? " in what could be searched" : ""}`}
              >
                {searched.length > 0 && <p>Searched for {searched.join("; ")}.</p>}
              </Empty>
            )}
            <Notes notes={notes} />
            <NotSearched unsearched={unsearched} />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
