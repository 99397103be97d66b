import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { ChevronLeft, Copy, Pencil, Plus, Trash2, Vault as VaultIcon } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api } from "../api/client.ts";
import { queryClient } from "../api/queries.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { ConnectButton } from "../oauth/ConnectButton.tsx";
import { BACK_LINK, Page } from "../shell/Page.tsx";
import { useFollowWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { copy } from "../ui/clipboard.ts";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { Blank, Failure, Loading } from "../ui/States.tsx";
import { AddCredentialDialog } from "./CredentialDialogs.tsx";
import { CredentialTable } from "./CredentialTable.tsx";
import { ofVault, VAULTS, type Vault, vaultQuery } from "./queries.ts";
import { VaultDialog } from "./VaultDialog.tsx";

export function VaultPage() {
  const { t } = useTranslation();
  const { vaultId } = useParams({ from: "/member/vaults/$vaultId" });
  const { data, error, refetch } = useQuery(vaultQuery(vaultId));
  useFollowWorkspace(data?.workspace_id);
  const gone = hasStatus(error, 404) || hasStatus(error, 400);
  const vault = gone ? undefined : data;
  return (
    <Page
      title={vault ? vault.display_name || t("vaults.unnamed") : t("nav.vaults")}
      action={vault && <Actions vault={vault} />}
      back={
        <Link to="/vaults" className={BACK_LINK}>
          <ChevronLeft />
          {t("nav.vaults")}
        </Link>
      }
    >
      {gone && <Blank icon={VaultIcon} title={t("vaults.gone")} text={t("vaults.goneHint")} />}
      {!gone && !vault && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      {vault && <Facts vault={vault} />}
      {vault && <Additions vaultId={vault.id} />}
      {vault && <CredentialTable vaultId={vault.id} />}
    </Page>
  );
}

function Facts({ vault }: { vault: Vault }) {
  const { t } = useTranslation();
  const facts = Object.entries(vault.metadata);
  if (vault.external_id) facts.unshift([t("vaults.externalId"), vault.external_id]);
  if (facts.length === 0) return null;
  return (
    <dl className="-mt-2 mb-6 flex flex-wrap gap-x-6 gap-y-1">
      {facts.map(([name, value]) => (
        <div key={name} className="flex min-w-0 gap-2 wrap-anywhere">
          <dt className="text-soft">{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Additions({ vaultId }: { vaultId: string }) {
  const { t } = useTranslation();
  const [adding, setAdding] = useState(false);
  return (
    <div className="mb-4 flex flex-wrap gap-2">
      <Button tone="primary" onPress={() => setAdding(true)}>
        <Plus />
        {t("credentials.add")}
      </Button>
      <ConnectButton vaultId={vaultId} />
      {adding && <AddCredentialDialog vaultId={vaultId} onClose={() => setAdding(false)} />}
    </div>
  );
}

function Actions({ vault }: { vault: Vault }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const close = () => setDialog(undefined);
  const name = vault.display_name || t("vaults.unnamed");
  const remove = useAction({
    run: () => unlessGone(api.DELETE("/v1/vaults/{vault_id}", { params: ofVault(vault.id) })),
    done: t("vaults.deleted"),
    // Away first, or this page would say for a moment that there is no such Vault.
    onSuccess: () => navigate({ to: "/vaults" }).then(() => queryClient.resetQueries({ queryKey: VAULTS })),
  });
  return (
    <div>
      <RowMenu name={name}>
        <MenuItem icon={Pencil} onAction={() => setDialog("edit")}>
          {t("vaults.edit")}
        </MenuItem>
        <MenuItem icon={Copy} onAction={() => copy(vault.id)}>
          {t("vaults.copyId")}
        </MenuItem>
        <MenuItem icon={Trash2} destructive onAction={() => setDialog("delete")}>
          {t("vaults.delete")}
        </MenuItem>
      </RowMenu>
      {dialog === "edit" && <VaultDialog vault={vault} onClose={close} />}
      {dialog === "delete" && (
        <ConfirmDialog
          title={t("vaults.deleteTitle")}
          text={t("vaults.deleteText", { name })}
          confirm={t("common.delete")}
          action={remove}
          onClose={close}
        />
      )}
    </div>
  );
}
