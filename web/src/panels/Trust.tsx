import { useApi } from "../api/request";
import type { Check, Params } from "../api/types";
import { Icon } from "../components/Icon";
import { sentence } from "../components/Panel";
import { formatCount, formatShare } from "../lib/format";

function facts({ samples, lost_samples, whole_share, named_share }: Check): string {
  return [
    samples === null ? "No sample counts, so no error bars" : formatCount(samples, "sample"),
    lost_samples ? `${formatCount(lost_samples)} lost` : "",
    whole_share === null ? "" : `${formatShare(whole_share)} whole stacks`,
    named_share === null ? "" : `${formatShare(named_share)} named frames`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** How far the samples on screen can be trusted. */
export function Trust({ params, name }: { params: Params; name?: string }) {
  const { data, loading } = useApi("check", params);
  // A failure is the same as that of the panel below, which shows it.
  if (!data) return <div class="trust" aria-busy={loading} />;
  const [first] = data.warnings;
  const summary = (
    <>
      <Icon name={first ? "alert" : "check"} />
      {name && <b>{name}</b>}
      <span class="counts">{facts(data)}</span>
    </>
  );
  if (!first) return <div class="trust">{summary}</div>;
  return (
    <details class="trust warned">
      <summary>
        {summary}
        <b>{formatCount(data.warnings.length, "warning")}</b>
        <span class="clip first wide-only">{sentence(first.message)}</span>
        <Icon name="down" />
      </summary>
      <ul>
        {data.warnings.map(({ message, remedy }) => (
          <li key={message}>
            {sentence(message)} <span class="muted">{sentence(remedy)}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}
