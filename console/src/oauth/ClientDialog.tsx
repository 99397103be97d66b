import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Select } from "../ui/Select.tsx";
import { type OAuthClient, ofClient } from "./clients.ts";

const METHODS = ["client_secret_basic", "client_secret_post", "none"] as const;

function readParams(text: string) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => {
    const [name = "", ...value] = line.split("=");
    return { name: name.trim(), value: value.join("=").trim() };
  });
}

/** Adds a client, or edits `client`, whose endpoints and ID cannot change. */
export function ClientDialog({ client, onClose }: { client?: OAuthClient; onClose: () => void }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const [method, setMethod] = useState(client?.token_endpoint_auth_method ?? METHODS[0]);
  const [texts, setTexts] = useState({
    name: client?.display_name ?? "",
    authorization: client?.authorization_endpoint ?? "",
    token: client?.token_endpoint ?? "",
    id: client?.client_id ?? "",
    secret: "",
    scopes: client?.scopes.join(" ") ?? "",
    params: client?.authorization_params.map(({ name, value }) => `${name}=${value}`).join("\n") ?? "",
  });
  const bound = (field: keyof typeof texts) => ({
    value: texts[field],
    onChange: (text: string) => setTexts((before) => ({ ...before, [field]: text })),
  });
  const mayKeepSecret = method === client?.token_endpoint_auth_method;

  const save = useAction<unknown>({
    run: (_, once) => {
      const secret = texts.secret.trim();
      const auth = method === "none" ? { method } : { method, client_secret: secret };
      const changeable = {
        display_name: texts.name,
        scopes: [...new Set(texts.scopes.match(/\S+/g))],
        authorization_params: readParams(texts.params),
      };
      if (client) {
        const patch = { ...changeable, token_endpoint_auth: mayKeepSecret && !secret ? null : auth };
        return api.PATCH("/v1/oauth-clients/{oauth_client_id}", { params: ofClient(client), body: patch });
      }
      const input = {
        ...changeable,
        authorization_endpoint: texts.authorization,
        token_endpoint: texts.token,
        client_id: texts.id.trim(),
        token_endpoint_auth: auth,
      };
      const headers = { ...inWorkspace(workspace.id), ...once(input) };
      return body(api.POST("/v1/oauth-clients", { body: input, headers }));
    },
    refresh: [["oauth-clients"]],
    done: client && t("common.saved"),
    onSuccess: onClose,
  });

  const required = { isRequired: true, invalid: t("common.required") };
  const fixed = { ...required, isDisabled: Boolean(client) };
  const endpoint = { ...fixed, type: "url", invalid: t("oauth.notUrl") };
  return (
    <FormDialog
      wide
      title={t(client ? "oauthClients.editTitle" : "oauthClients.add")}
      confirm={t(client ? "common.save" : "common.add")}
      action={save}
      onClose={onClose}
    >
      <Field label={t("common.name")} maxLength={200} autoFocus {...required} {...bound("name")} />
      <div className="grid gap-5 sm:grid-cols-2">
        <Field label={t("oauthClients.authorizationEndpoint")} {...endpoint} {...bound("authorization")} />
        <Field label={t("oauthClients.tokenEndpoint")} {...endpoint} {...bound("token")} />
        <Field label={t("oauthClients.clientId")} autoComplete="off" {...fixed} {...bound("id")} />
        <Select
          label={t("oauthClients.method")}
          options={METHODS.map((value) => ({ value, label: t(`oauthClients.${value}`), hint: value }))}
          value={method}
          onChange={setMethod}
        />
        {method !== "none" && (
          <Field
            label={t("oauthClients.secret")}
            hint={t(mayKeepSecret ? "oauthClients.keepSecret" : "oauthClients.secretHint")}
            type="password"
            autoComplete="new-password"
            {...(mayKeepSecret ? {} : required)}
            {...bound("secret")}
          />
        )}
        <Field label={t("oauthClients.scopes")} hint={t("oauthClients.scopesHint")} {...bound("scopes")} />
      </div>
      <Field
        label={t("oauthClients.params")}
        hint={t("oauthClients.paramsHint")}
        placeholder="access_type=offline"
        rows={2}
        {...bound("params")}
      />
    </FormDialog>
  );
}
