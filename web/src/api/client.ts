// The server's API. Addresses are relative, so that the page works below a proxy's path too.

import type { Answers, Backend, Params, Route } from "./types";

const TOKEN_KEY = "pilotlight-token";

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status = 0,
  ) {
    super(message);
  }
}

export function toError(thrown: unknown): ApiError {
  if (thrown instanceof ApiError) return thrown;
  return new ApiError(thrown instanceof Error ? thrown.message : String(thrown));
}

export function toQuery(params: Params): URLSearchParams {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries<Params[keyof Params]>(params)) {
    for (const each of [value].flat()) {
      if (each !== undefined && each !== "" && each !== false) query.append(name, String(each));
    }
  }
  return query;
}

/** The token lasts as long as the tab, and never enters a URL. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (value: string) => sessionStorage.setItem(TOKEN_KEY, value),
  clear: () => sessionStorage.removeItem(TOKEN_KEY),
};

/** Whether another token would help. Without one, 403 means a server that takes none. */
export function wantsToken(error: ApiError | null): boolean {
  return error?.status === 401 || (error?.status === 403 && token.get() !== null);
}

/** They hear of any request whose token was refused. */
export const tokenWatchers = new Set<(error: ApiError) => void>();

async function refusal(response: Response): Promise<ApiError> {
  const body = (await response.json().catch(() => ({}))) as { message?: string };
  return new ApiError(body.message ?? `the server answered ${response.status}`, response.status);
}

async function send(route: string, query: URLSearchParams, init: RequestInit): Promise<Response> {
  const secret = token.get();
  const headers = new Headers(init.headers);
  if (secret) headers.set("authorization", `Bearer ${secret}`);
  const address = `api/v1/${route}?${query.toString()}`;
  const response = await fetch(address, { ...init, headers }).catch(() => {
    throw new ApiError("the server does not answer; check that it is still running");
  });
  if (response.ok) return response;
  const error = await refusal(response);
  // A late answer about an earlier token says nothing of the present one.
  if (wantsToken(error) && secret === token.get()) for (const tell of tokenWatchers) tell(error);
  throw error;
}

export const server: Backend = async <R extends Route>(
  route: R,
  query: URLSearchParams,
  signal: AbortSignal,
) => (await (await send(route, query, { signal })).json()) as Answers[R];

/** Hands a file to the server, and gives the id under which it can be queried. */
export async function openFile(file: File): Promise<{ file: string; warnings: string[] }> {
  const response = await send("files", new URLSearchParams({ name: file.name }), {
    method: "POST",
    headers: { "content-type": "application/octet-stream" },
    body: file,
  }).catch((thrown: unknown) => {
    const { message, status } = toError(thrown);
    const named = message.startsWith("cannot open")
      ? message
      : `cannot open ${file.name}: ${message}`;
    const remedy = status === 413 ? `. 'pilotlight view ${file.name}' opens larger files` : "";
    throw new ApiError(named + remedy, status);
  });
  return (await response.json()) as { file: string; warnings: string[] };
}

/** Saves an export, and gives what the server had to say about it. */
export async function download(params: Params, name: string): Promise<string> {
  const response = await send("export", toQuery(params), {});
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  // A header arrives as one character for each byte.
  const notes = response.headers.get("pilotlight-note") ?? "";
  return new TextDecoder().decode(Uint8Array.from(notes, (byte) => byte.charCodeAt(0)));
}
