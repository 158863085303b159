import { t, url } from "./page";

/** Why the server refused a request, worded for the viewer. The code is "offline" if it was not reached. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

/** What stands in for the cookie, on a page that another site frames. */
export interface Credential {
  /** Added to each request. */
  headers(): Record<string, string>;
  /** Offered as each socket's subprotocols, since a socket takes no headers. */
  protocols(): string[];
  /** Called, in place of going to sign in, when the server no longer takes it. */
  lapsed(): void;
}

export let credential: Credential | undefined;

/** Makes every later request and socket of this page use a credential. */
export function setCredential(given: Credential): void {
  credential = given;
}

/** Fetches a route under the base path. It throws a Refusal unless the answer is a success. */
export async function request(route: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  for (const [name, value] of Object.entries(credential?.headers() ?? {})) headers.set(name, value);
  headers.set("Countersign-Page", "1"); // asks for errors in the viewer's language
  const response = await fetch(url(route), { ...init, headers }).catch((error: unknown) => {
    throw init.signal?.aborted ? error : new Refusal("offline", t("ui.js.offline"));
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { code: "offline", message: t("ui.js.offline") } }));
  throw new Refusal(error.code, error.message, error);
}

/** Sends the browser to sign in, and then back to this page. */
export function signInAgain(): void {
  if (credential) {
    credential.lapsed();
    return;
  }
  const next = location.pathname.slice(url("").length) + location.search;
  location.assign(url(`/signin?${new URLSearchParams({ next })}`));
}
