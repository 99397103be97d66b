// An OpenID Connect provider whose sign-in page lets the visitor say who they are.
// It prints its issuer, and then reads its one client as JSON from standard input.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const FORM = `<!doctype html><meta charset="utf-8"><title>Provider</title><form>
  <label>Subject <input name="sub"></label> <label>Address <input name="email"></label>
  <label>Name <input name="name"></label> <button>Continue</button></form>`;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
console.log(issuer);

const accounts = new Map();
const provider = new Provider(issuer, {
  clients: [await json(process.stdin)],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => accounts.get(sub) }),
});

async function interact(request, response, answers) {
  const { params } = await provider.interactionDetails(request, response);
  if (answers.error) return provider.interactionFinished(request, response, answers);
  if (!answers.sub) return response.setHeader("content-type", "text/html").end(FORM);
  accounts.set(answers.sub, { ...answers, email_verified: !answers.unverified });
  const grant = new provider.Grant({ accountId: answers.sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: answers.sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  if (pathname.startsWith("/interaction/")) interact(request, response, Object.fromEntries(searchParams));
  else serve(request, response);
});
console.log("ready");
