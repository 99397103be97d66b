import { useQuery } from "@tanstack/react-query";
import { KeyRound, Pencil, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { CheckButton } from "../oauth/CheckButton.tsx";
import { ReconnectButton } from "../oauth/ReconnectButton.tsx";
import { Badge } from "../ui/Badge.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { DeleteDialog, RenameDialog, ReplaceDialog } from "./CredentialDialogs.tsx";
import { type Credential, credentialsQuery } from "./queries.ts";

export function CredentialTable({ vaultId }: { vaultId: string }) {
  const { t } = useTranslation();
  return (
    <Table
      label={t("credentials.title")}
      rows={useQuery(credentialsQuery(vaultId))}
      rowKey={(credential) => credential.id}
      columns={[
        { header: t("common.name"), cell: (credential) => <Name credential={credential} /> },
        {
          header: t("credentials.kind"),
          cell: ({ auth_scheme, headers }) => (
            <>
              <span className="whitespace-nowrap">{t(`credentials.${auth_scheme}`)}</span>
              {auth_scheme === "header" &&
                headers?.map(({ name }) => (
                  <span key={name} className="block text-xs text-soft">
                    {name}
                  </span>
                ))}
            </>
          ),
        },
        {
          header: t("credentials.status"),
          cell: ({ status, reconnect_reason }) => (
            <Badge tone={status === "active" ? "good" : "wait"}>
              {t(`credentials.${reconnect_reason ?? status}`)}
            </Badge>
          ),
        },
        {
          header: t("credentials.lastUsed"),
          cell: ({ last_used_at }) => (
            <span className="whitespace-nowrap">
              {last_used_at ? <Time value={last_used_at} /> : t("credentials.neverUsed")}
            </span>
          ),
        },
      ]}
      actions={(credential) => <Actions credential={credential} />}
      empty={<Blank icon={KeyRound} title={t("credentials.empty")} text={t("credentials.emptyHint")} />}
    />
  );
}

function Name({ credential }: { credential: Credential }) {
  const { t } = useTranslation();
  return (
    <>
      {credential.display_name || t("vaults.unnamed")}
      {(credential.protocol === "mcp" ? [credential.target] : credential.origins).map((place) => (
        <span key={place} className="block text-xs font-normal text-soft">
          {place}
        </span>
      ))}
      {credential.reconnect_reason && (
        <span className="block text-xs font-normal text-wait">{t("credentials.scopeHint")}</span>
      )}
    </>
  );
}

function Actions({ credential }: { credential: Credential }) {
  const { t } = useTranslation();
  const [dialog, setDialog] = useState<"replace" | "rename" | "delete">();
  const props = { credential, onClose: () => setDialog(undefined) };
  const isOAuth = credential.auth_scheme === "oauth";
  return (
    <>
      <div className="flex gap-1 @max-3xl:my-1 @max-3xl:flex-col">
        {credential.protocol === "mcp" && credential.status === "active" && (
          <CheckButton credential={credential} />
        )}
        {isOAuth && <ReconnectButton credential={credential} />}
      </div>
      <RowMenu name={credential.display_name || t("vaults.unnamed")}>
        {!isOAuth && (
          <MenuItem icon={RefreshCw} onAction={() => setDialog("replace")}>
            {t("credentials.replace")}
          </MenuItem>
        )}
        <MenuItem icon={Pencil} onAction={() => setDialog("rename")}>
          {t("credentials.rename")}
        </MenuItem>
        <MenuItem icon={Trash2} destructive onAction={() => setDialog("delete")}>
          {t("common.delete")}
        </MenuItem>
      </RowMenu>
      {dialog === "replace" && <ReplaceDialog {...props} />}
      {dialog === "rename" && <RenameDialog {...props} />}
      {dialog === "delete" && <DeleteDialog {...props} />}
    </>
  );
}
