import { useApi } from "../api/request";
import type { Check, Params } from "../api/types";
import { Advice } from "../components/Advice";
import { Icon } from "../components/Icon";
import { sentence } from "../components/Panel";
import { formatCount, formatShare } from "../lib/format";

function Counts({ check }: { check: Check }) {
  const { samples, lost_samples: lost, whole_share: whole, named_share: named } = check;
  return (
    <span class="counts">
      {samples === null ? "No sample counts, so no error bars" : formatCount(samples, "sample")}
      {lost ? ` · ${formatCount(lost)} lost` : ""}
      <span class="quality">
        {whole !== null && ` · ${formatShare(whole)} whole stacks`}
        {named !== null && ` · ${formatShare(named)} named frames`}
      </span>
    </span>
  );
}

interface Props {
  params: Params;
  /** The view ranks by caller, which is the remedy for a common routine at the top. */
  byCaller?: boolean;
}

/** How far the samples on screen can be trusted. */
export function Trust({ params, byCaller = false }: Props) {
  const { data, loading } = useApi("check", params);
  // A failure is the same as that of the panel below, which shows it.
  if (!data) return <div class="trust" aria-busy={loading} />;
  const warnings = data.warnings.filter(({ kind }) => !byCaller || kind !== "common_routine");
  const [first] = warnings;
  const summary = (
    <>
      <Icon name={first ? "alert" : "check"} />
      <Counts check={data} />
    </>
  );
  if (!first) return <div class="trust">{summary}</div>;
  return (
    <details class="trust warned">
      <summary>
        {summary}
        <b>{formatCount(warnings.length, "warning")}</b>
        <span class="clip first wide-only">{sentence(first.message)}</span>
        <Icon name="down" />
      </summary>
      <ul>
        {warnings.map(({ message, remedy }) => (
          <li key={message}>
            {sentence(message)}{" "}
            <span class="muted">
              <Advice text={sentence(remedy)} />
            </span>
          </li>
        ))}
      </ul>
    </details>
  );
}
