import { Ban, KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, ofSession } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { Expiry } from "./Expiry.tsx";
import { NewTokenDialog } from "./NewTokenDialog.tsx";
import { ScopeList } from "./scopes.tsx";

interface Props {
  sessionId: string;
  onClose: () => void;
}

export function TokensDialog({ sessionId, onClose }: Props) {
  const { t } = useTranslation();
  const [minting, setMinting] = useState(false);
  const [revoking, setRevoking] = useState<string>();
  const tokens = usePages(["session-tokens", sessionId], (query) =>
    api.GET("/v1/sessions/{session_id}/tokens", { params: { ...ofSession(sessionId), query } }),
  );
  return (
    <Dialog wide title={t("tokens.title")} onClose={onClose}>
      <p className="-mt-2 leading-relaxed text-soft">{t("tokens.lead")}</p>
      <Table
        label={t("tokens.title")}
        rows={tokens}
        rowKey={(token) => token.id}
        columns={[
          { header: t("tokens.scopes"), cell: ({ scopes }) => <ScopeList scopes={scopes} /> },
          {
            header: t("tokens.issuer"),
            cell: ({ created_by: by }) =>
              by.type === "user" ? (by.display_name ?? by.primary_email) : by.label || t("keys.secret"),
          },
          { header: t("tokens.issued"), cell: (token) => <Time value={token.created_at} /> },
          { header: t("keys.expires"), cell: (token) => <Expiry at={token.expires_at} /> },
        ]}
        actions={(token) => (
          <IconButton icon={Ban} label={t("keys.revoke")} onPress={() => setRevoking(token.id)} />
        )}
        empty={<Blank icon={KeyRound} title={t("tokens.none")} text={t("tokens.noneHint")} />}
      />
      <div className="flex justify-between gap-2">
        <Button onPress={() => setMinting(true)}>
          <Plus />
          {t("tokens.new")}
        </Button>
        <Button tone="primary" onPress={onClose}>
          {t("tokens.close")}
        </Button>
      </div>
      {minting && <NewTokenDialog sessionId={sessionId} onClose={() => setMinting(false)} />}
      {revoking && (
        <RevokeDialog sessionId={sessionId} tokenId={revoking} onClose={() => setRevoking(undefined)} />
      )}
    </Dialog>
  );
}

function RevokeDialog({ sessionId, tokenId, onClose }: Props & { tokenId: string }) {
  const { t } = useTranslation();
  const path = { session_id: sessionId, token_id: tokenId };
  const revoke = useAction({
    run: () => unlessGone(api.DELETE("/v1/sessions/{session_id}/tokens/{token_id}", { params: { path } })),
    refresh: [["session-tokens", sessionId]],
    done: t("tokens.revokeDone"),
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("tokens.revokeTitle")}
      text={t("tokens.revokeLoses")}
      confirm={t("keys.confirmRevoke")}
      action={revoke}
      onClose={onClose}
    />
  );
}
