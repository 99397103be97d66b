import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, ofSession } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { CheckboxGroup } from "../ui/Checkbox.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { SecretDialog } from "../ui/Secret.tsx";
import { Select } from "../ui/Select.tsx";
import { period, SECONDS } from "./Expiry.tsx";

type Scope = NonNullable<Schemas["NewToken"]["scopes"]>[number];

const SCOPES: Scope[] = [
  "read",
  "chat",
  "approve",
  "app_tools",
  "read_files",
  "write_files",
  "rename",
  "delete",
];
const LIFETIMES = [
  [15, "minute"],
  [1, "hour"],
  [8, "hour"],
  [1, "day"],
  [7, "day"],
  [30, "day"],
] as const;

export function NewTokenDialog({ sessionId, onClose }: { sessionId: string; onClose: () => void }) {
  const { t, i18n } = useTranslation();
  const [scopes, setScopes] = useState<Scope[]>(["read", "chat"]);
  const [seconds, setSeconds] = useState(String(SECONDS.hour));
  const mint = useAction({
    run: (_, once) => {
      const token = { scopes, ttl_seconds: Number(seconds) };
      const request = { params: ofSession(sessionId), body: token, headers: once(token) };
      return body(api.POST("/v1/sessions/{session_id}/tokens", request));
    },
    refresh: [["session-tokens", sessionId]],
  });
  if (mint.data) {
    return (
      <SecretDialog
        title={t("tokens.made")}
        text={t("tokens.madeHint")}
        label={t("tokens.secret")}
        secret={"session_token" in mint.data ? mint.data.session_token : null}
        onClose={onClose}
      />
    );
  }
  return (
    <FormDialog title={t("tokens.new")} confirm={t("tokens.issue")} action={mint} onClose={onClose}>
      <CheckboxGroup
        label={t("tokens.scopes")}
        options={SCOPES.map((value) => ({ value, label: t(`scope.${value}`) }))}
        value={scopes}
        onChange={setScopes}
        isRequired
      />
      <Select
        label={t("tokens.lifetime")}
        options={LIFETIMES.map(([count, unit]) => period(count, unit, i18n.language))}
        value={seconds}
        onChange={setSeconds}
      />
    </FormDialog>
  );
}
