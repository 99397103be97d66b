import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, ofSession } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { FormDialog } from "../ui/FormDialog.tsx";
import { SecretDialog } from "../ui/Secret.tsx";
import { Select } from "../ui/Select.tsx";
import { period, SECONDS } from "./Expiry.tsx";
import { type Scope, ScopeChoices } from "./scopes.tsx";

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
  const [scopes, setScopes] = useState<Scope[]>(["read_messages", "chat"]);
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
      <ScopeChoices label={t("tokens.scopes")} value={scopes} onChange={setScopes} />
      <Select
        label={t("tokens.lifetime")}
        options={LIFETIMES.map(([count, unit]) => period(count, unit, i18n.language))}
        value={seconds}
        onChange={setSeconds}
      />
    </FormDialog>
  );
}
