import { useLayoutEffect, useState } from "preact/hooks";
import { type ApiError, token, tokenWatchers } from "../api/client";
import { Logo } from "../components/Icon";
import { Failure } from "../components/Panel";

/** The server's refusal of the token, whichever panel met it, and a way to forget it. */
export function useRefusal(): [ApiError | null, () => void] {
  const [refusal, setRefusal] = useState<ApiError | null>(null);
  useLayoutEffect(() => {
    tokenWatchers.add(setRefusal);
    return () => tokenWatchers.delete(setRefusal);
  }, []);
  return [refusal, () => setRefusal(null)];
}

export function SignIn({ refusal, onToken }: { refusal: ApiError; onToken: () => void }) {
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
      {token.get() && (
        <Failure
          message={
            refusal.status === 403 ? refusal.message : "the server did not accept that token"
          }
        />
      )}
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
