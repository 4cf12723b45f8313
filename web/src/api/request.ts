import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { type ApiError, server, toError, toQuery } from "./client";
import type { Answers, Backend, Params, Route } from "./types";

export const BackendContext = createContext<Backend>(server);

export interface Request<Answer> {
  /** While the next answer loads this is the last one, so that the page does not flicker. */
  data: Answer | null;
  error: ApiError | null;
  loading: boolean;
  /** Names the question that `data` answers. */
  key: string;
}

/** Asks again whenever the parameters change, and cancels what nobody waits for. Null asks nothing. */
export function useApi<R extends Route>(route: R, params: Params | null): Request<Answers[R]> {
  const backend = useContext(BackendContext);
  const query = params && toQuery(params).toString();
  const [answer, setAnswer] = useState<{ key: string; data?: Answers[R]; error?: ApiError }>();
  useEffect(() => {
    if (query === null) return undefined;
    const waiting = new AbortController();
    const settle = (outcome: { data: Answers[R] } | { error: ApiError }) => {
      if (!waiting.signal.aborted) setAnswer({ key: query, ...outcome });
    };
    backend(route, new URLSearchParams(query), waiting.signal).then(
      (data) => settle({ data }),
      (thrown: unknown) => settle({ error: toError(thrown) }),
    );
    return () => waiting.abort();
  }, [backend, route, query]);

  if (query === null) return { data: null, error: null, loading: false, key: "" };
  const loading = answer?.key !== query;
  return {
    data: answer?.data ?? null,
    error: loading ? null : (answer.error ?? null),
    loading,
    key: answer?.key ?? "",
  };
}

/** Several questions of one route. The answers come in their order, and null until all have. */
export function useApiEach<R extends Route>(route: R, each: readonly Params[]) {
  const backend = useContext(BackendContext);
  const key = each.map((params) => toQuery(params).toString()).join(" ");
  const [answer, setAnswer] = useState<{ key: string; data: (Answers[R] | null)[] }>();
  useEffect(() => {
    if (key === "") return undefined;
    const waiting = new AbortController();
    const ask = (query: string) =>
      backend(route, new URLSearchParams(query), waiting.signal).catch(() => null);
    void Promise.all(key.split(" ").map(ask)).then((data) => {
      if (!waiting.signal.aborted) setAnswer({ key, data });
    });
    return () => waiting.abort();
  }, [backend, route, key]);
  return answer?.key === key ? answer.data : null;
}

/** The value once it has stopped changing, as when typing pauses. */
export function useSettled<T>(value: T, milliseconds = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
