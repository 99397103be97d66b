import createClient from "openapi-fetch";
import { attempt, hasStatus, mayPass } from "./attempt.ts";
import { login } from "./login.ts";
import type { paths } from "./schema.ts";

const RETRY_WAITS_MS = [400, 1200];

/** Not `crypto.randomUUID`, which a page served over plain HTTP does not have. */
export function newIdempotencyKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("-");
}

function withToken(request: Request, token: string | null): Request {
  const copy = request.clone();
  if (token) copy.headers.set("Authorization", `Bearer ${token}`);
  return copy;
}

/** One attempt as the signed-in member, and a second if the token had expired. */
export async function asMember<Answer>(send: (token: string | null) => Promise<Answer>): Promise<Answer> {
  const token = await login.token();
  try {
    return await send(token);
  } catch (error) {
    if (!token || !hasStatus(error, 401)) throw error;
    await login.renew(token);
    return send(await login.token());
  }
}

export const authorized = (request: Request) => asMember((token) => attempt(withToken(request, token)));

async function persistently(request: Request): Promise<Response> {
  if (request.method === "POST" && !request.headers.has("Idempotency-Key")) {
    request.headers.set("Idempotency-Key", newIdempotencyKey());
  }
  for (const wait of RETRY_WAITS_MS) {
    try {
      return await authorized(request);
    } catch (error) {
      if (!mayPass(error)) throw error;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
  return authorized(request);
}

export const api = createClient<paths>({ fetch: persistently });

/** For the routes that begin a login. */
export const anonymous = createClient<paths>({ fetch: attempt });

/** The body of an answer. Both clients throw on a failure, which their types cannot express. */
export async function body<Data>(answer: Promise<{ data?: Data }>): Promise<Data> {
  return (await answer).data as Data;
}

export const inWorkspace = (id: string) => ({ "Kikuvi-Workspace": id });

export const ofSession = (id: string) => ({ path: { session_id: id } });
