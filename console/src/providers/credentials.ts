import type { Schemas } from "../api/types.ts";
import { type Cloud, NO_KEY } from "./presets.ts";
import type { OwnProvider } from "./queries.ts";

export type Method = OwnProvider["auth"]["type"];
type Access = Pick<Schemas["ProviderTrial"], "api_key" | "auth">;

/** The first of each is its default. */
export const METHODS: Record<Cloud, [Method, ...Method[]]> = {
  azure: ["api_key", "azure_client_secret", "server_identity"],
  bedrock: ["aws_access_key", "api_key", "server_identity"],
  vertex: ["google_service_account", "server_identity"],
};

const EMPTY = {
  api_key: "",
  access_key_id: "",
  secret_access_key: "",
  session_token: "",
  service_account: "",
  tenant_id: "",
  client_id: "",
  client_secret: "",
};

/** What has been typed for any method. Only the fields of the chosen one are sent. */
export type Credentials = typeof EMPTY & { type: Method; region?: string | null };

/** A saved provider's `auth` gives all that is not secret. */
export const credentialsFrom = (auth: OwnProvider["auth"] | { type: Method }): Credentials => ({
  ...EMPTY,
  ...auth,
});

/** Undefined unless the text is a service account's key file. */
export function serviceAccountIn(text: string): Schemas["ServiceAccountKey"] | undefined {
  try {
    const key = JSON.parse(text);
    return key.type === "service_account" && key.client_email && key.private_key ? key : undefined;
  } catch {
    return undefined;
  }
}

export function accessOf(credentials: Credentials): Access {
  const { type } = credentials;
  const typed = (field: keyof typeof EMPTY) => credentials[field].trim();
  const region = credentials.region?.trim() || undefined;
  switch (type) {
    case "api_key":
      return { api_key: typed("api_key") || NO_KEY };
    case "aws_access_key":
      return {
        auth: {
          type,
          access_key_id: typed("access_key_id"),
          secret_access_key: typed("secret_access_key"),
          session_token: typed("session_token") || undefined,
          region,
        },
      };
    case "google_service_account": {
      const service_account = serviceAccountIn(credentials.service_account);
      return { auth: service_account && { type, service_account } };
    }
    case "azure_client_secret":
      return {
        auth: {
          type,
          tenant_id: typed("tenant_id"),
          client_id: typed("client_id"),
          client_secret: typed("client_secret"),
        },
      };
    case "server_identity":
      return { auth: { type, region } };
  }
}

const CLOUD_OF_METHOD: Partial<Record<Method, Cloud>> = {
  azure_client_secret: "azure",
  aws_access_key: "bedrock",
  google_service_account: "vertex",
};
const CLOUD_AT: [Cloud, RegExp][] = [
  ["bedrock", /^[^?]*[/.]bedrock-(runtime|mantle)[.-]/],
  ["vertex", /^[^?]*aiplatform[\w.-]*\.googleapis\.com/],
  ["azure", /\.(openai|cognitiveservices|services\.ai)\.azure\.|[?&]api-version=/],
];

/** For choosing fields and hints. A provider that was made through the API need not state its cloud. */
export const cloudOf = ({ cloud, auth, base_url }: OwnProvider): Cloud | undefined =>
  cloud ?? CLOUD_OF_METHOD[auth.type] ?? CLOUD_AT.find(([, url]) => url.test(base_url))?.[0];
