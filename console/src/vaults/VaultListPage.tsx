import { Link } from "@tanstack/react-router";
import { Plus, Search, Vault as VaultIcon } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { Page } from "../shell/Page.tsx";
import { Button } from "../ui/Button.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { useVaults } from "./queries.ts";
import { VaultDialog } from "./VaultDialog.tsx";
import { VaultSearch } from "./VaultSearch.tsx";

export function VaultListPage() {
  const { t } = useTranslation();
  const [search, setSearch] = useState("");
  const [creating, setCreating] = useState(false);
  const vaults = useVaults(search);
  return (
    <Page
      title={t("nav.vaults")}
      lead={t("vaults.lead")}
      action={
        <Button tone="primary" onPress={() => setCreating(true)}>
          <Plus />
          {t("vaults.new")}
        </Button>
      }
    >
      <VaultSearch value={search} onChange={setSearch} className="mb-4 sm:max-w-sm" />
      <Table
        label={t("nav.vaults")}
        rows={vaults}
        rowKey={(vault) => vault.id}
        columns={[
          {
            header: t("common.name"),
            cell: (vault) => (
              <Link
                to="/vaults/$vaultId"
                params={{ vaultId: vault.id }}
                className="text-accent hover:underline"
              >
                {vault.display_name || t("vaults.unnamed")}
              </Link>
            ),
          },
          { header: t("vaults.externalId"), cell: (vault) => vault.external_id ?? "—" },
          { header: t("common.created"), cell: (vault) => <Time value={vault.created_at} /> },
        ]}
        empty={
          search.trim() ? (
            <Blank icon={Search} title={t("vaults.noMatch")} text={t("vaults.noMatchHint")} />
          ) : (
            <Blank icon={VaultIcon} title={t("vaults.empty")} text={t("vaults.emptyHint")} />
          )
        }
      />
      {creating && <VaultDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}
