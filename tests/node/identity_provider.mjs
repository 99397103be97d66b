// An OpenID Connect provider whose sign-in page lets the visitor say who they are.
// It prints its issuer, and then reads its one client as JSON from standard input.
// With the argument "entra" it has Entra ID's issuer and claims: all in the ID token, and no email_verified.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const FORM = `<!doctype html><meta charset="utf-8"><title>Provider</title><form>
  <label>Subject <input name="sub"></label> <label>Address <input name="email"></label>
  <label>Name <input name="name"></label> <button>Continue</button></form>`;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const isEntra = process.argv[2] === "entra";
const tenant = "11111111-2222-3333-4444-555555555555";
const path = isEntra ? `/${tenant}/v2.0` : "";
const issuer = `http://127.0.0.1:${server.address().port}${path}`;
console.log(issuer);

const accounts = new Map();
const provider = new Provider(issuer, {
  clients: [await json(process.stdin)],
  claims: isEntra
    ? { openid: ["sub", "idp"], email: ["email", "xms_edov"], profile: ["name", "oid", "tid", "preferred_username"] }
    : { email: ["email", "email_verified"], profile: ["name"] },
  conformIdTokenClaims: !isEntra,
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => accounts.get(sub) }),
});

async function interact(request, response, answers) {
  const { params } = await provider.interactionDetails(request, response);
  if (answers.error) return provider.interactionFinished(request, response, answers);
  if (!answers.sub) return response.setHeader("content-type", "text/html").end(FORM);
  const added = isEntra
    ? { tid: tenant, oid: answers.sub, xms_edov: answers.xms_edov && answers.xms_edov === "true" }
    : { email_verified: !answers.unverified };
  accounts.set(answers.sub, { ...answers, ...added });
  const grant = new provider.Grant({ accountId: answers.sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: answers.sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  if (pathname.startsWith("/interaction/")) return interact(request, response, Object.fromEntries(searchParams));
  request.originalUrl = request.url; // from which the provider learns the path that it is mounted at
  request.url = request.url.slice(path.length);
  serve(request, response);
});
console.log("ready");
