import { token } from "../api/client";
import { Logo } from "../components/Icon";
import { Failure } from "../components/Panel";

export function SignIn({ onToken }: { onToken: () => void }) {
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const field = (event.currentTarget as HTMLFormElement).querySelector("input");
    token.set(field?.value.trim() ?? "");
    onToken();
  };
  return (
    <form class="card sign-in" onSubmit={submit}>
      <Logo />
      <h1>Sign in</h1>
      <p class="muted">
        This server needs a token. Ask whoever runs it, or look in its <code>--token-file</code> or{" "}
        <code>PILOTLIGHT_TOKEN</code>.
      </p>
      {token.get() && <Failure message="the server did not accept that token" />}
      <label class="field">
        <input
          type="password"
          aria-label="Token"
          placeholder="Token"
          autocomplete="current-password"
          pattern="[ -~]+"
          title="Letters, digits and punctuation"
          required
          ref={(input) => input?.focus()}
        />
      </label>
      <button class="primary">Sign in</button>
    </form>
  );
}
