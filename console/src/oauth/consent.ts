import { newIdempotencyKey } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";

/** What the callback page needs, kept in the tab while it is away at the authorization server. */
export interface Errand {
  vaultId: string;
  name: string;
  /** The Idempotency-Key of the completion, so that reloading the callback page replays it. */
  key: string;
}

export const redirectUri = () => `${location.origin}/oauth/callback`;

const slot = (state: string | null) => `roost.oauth.${state}`;

export async function leaveForConsent(
  start: () => Promise<Partial<Schemas["Started"]>>,
  vaultId: string,
  name: string,
): Promise<void> {
  // The replay of a start whose answer was lost has no URL. A second start is harmless.
  const address = (await start()).authorization_url ?? (await start()).authorization_url;
  const url = new URL(address ?? "");
  const errand: Errand = { vaultId, name, key: newIdempotencyKey() };
  sessionStorage.setItem(slot(url.searchParams.getAll("state").at(-1) ?? null), JSON.stringify(errand));
  location.assign(url);
}

export function errandOf(state: string): Errand | null {
  return JSON.parse(sessionStorage.getItem(slot(state)) ?? "null");
}
