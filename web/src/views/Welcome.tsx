import { token } from "../api/client";
import type { Catalog } from "../api/types";
import { Logo } from "../components/Icon";
import { Empty } from "../components/Panel";

export function Welcome({ catalog }: { catalog: Catalog }) {
  if (!catalog.live) {
    return (
      <Empty title={`${catalog.title} holds no samples`}>
        <p>Record for longer, or drop another profile on this page.</p>
      </Empty>
    );
  }
  const address = new URL(".", location.href).href.replace(/\/$/, "");
  const ways = [
    ["Profile a machine", `sudo pilotlight agent --server ${address}`],
    ["Add a file to the history", `pilotlight import cpu.pprof --into ${address}`],
    ["Push from a Pyroscope SDK", `PYROSCOPE_SERVER_ADDRESS=${address}`],
  ];
  return (
    <section class="card welcome">
      <Logo />
      <h1>Waiting for the first samples</h1>
      <p class="muted">
        Under <code>pilotlight up</code> they arrive within ten seconds, and this page opens by
        itself. Otherwise, send some:
      </p>
      {ways.map(([purpose, command]) => (
        <div key={purpose}>
          <h3>{purpose}</h3>
          <pre>{command}</pre>
        </div>
      ))}
      {token.get() && (
        <p class="muted">
          Senders need a token that may write; the commands take it as <code>--token-file</code>.
        </p>
      )}
      <p class="muted">Or drop a profile on this page to look at it without keeping it.</p>
    </section>
  );
}
