import { newIdempotencyKey } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";

/** What the callback page needs, kept in the tab while it is away at the authorization server. */
export interface Errand extends Pick<Schemas["Started"], "issuer" | "iss_required"> {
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
  const first = await start();
  const { authorization_url, issuer, iss_required } = first.authorization_url ? first : await start();
  const url = new URL(authorization_url ?? "");
  const errand: Errand = { vaultId, name, key: newIdempotencyKey(), issuer, iss_required };
  sessionStorage.setItem(slot(url.searchParams.getAll("state").at(-1) ?? null), JSON.stringify(errand));
  location.assign(url);
}

/** An error does not pass through Roost, which checks the issuer of a code. So the page checks it. */
export const isFromIssuer = ({ issuer, iss_required }: Errand, iss: string | undefined) =>
  iss === undefined ? !iss_required : !issuer || iss === issuer;

export function errandOf(state: string): Errand | null {
  return JSON.parse(sessionStorage.getItem(slot(state)) ?? "null");
}
