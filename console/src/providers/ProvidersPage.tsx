import { useQuery } from "@tanstack/react-query";
import { Cpu, KeyRound, ListPlus, Pencil, PlugZap, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { DeleteDialog, EditDialog, HeadersDialog, KeyDialog } from "./dialogs.tsx";
import { NewProviderDialog } from "./NewProvider.tsx";
import { FORMATS } from "./presets.ts";
import { type Provider, providersQuery } from "./queries.ts";
import { TestDialog } from "./TestDialog.tsx";

export function ProvidersPage() {
  const { t } = useTranslation();
  const providers = useQuery(providersQuery(useWorkspace().id));
  const [dialog, open] = useState<ReactNode>();
  const onClose = () => open(undefined);
  const nameOf = (provider: Provider) =>
    provider.type === "byok" ? provider.display_name : t("providers.embedded");
  return (
    <Page
      title={t("providers.title")}
      lead={t("providers.lead")}
      action={
        <Button tone="primary" onPress={() => open(<NewProviderDialog onClose={onClose} />)}>
          <Plus />
          {t("providers.add")}
        </Button>
      }
    >
      <Table
        label={t("providers.title")}
        rows={providers}
        rowKey={(provider) => provider.id}
        columns={[
          {
            header: t("common.name"),
            cell: (provider) => (
              <>
                {nameOf(provider)}
                <span className="block text-xs font-normal text-soft">
                  {provider.type === "byok" ? provider.description : provider.models[0]?.model}
                </span>
              </>
            ),
          },
          {
            header: t("providers.baseUrl"),
            cell: (provider) =>
              provider.type === "byok" ? (
                <>
                  <code className="text-xs wrap-anywhere">{provider.base_url}</code>
                  {provider.auth.type !== "api_key" && (
                    <span className="block text-xs text-soft">
                      {t(`providerMethod.${provider.auth.type}`)}
                    </span>
                  )}
                  {provider.header_names && (
                    <span className="block text-xs text-soft wrap-anywhere">
                      {t("providers.headerNames", { names: provider.header_names.join(", ") })}
                    </span>
                  )}
                </>
              ) : (
                t("providers.onServer")
              ),
          },
          { header: t("providers.format"), cell: (provider) => FORMATS[provider.format] },
        ]}
        actions={(provider) => (
          <RowMenu name={nameOf(provider)}>
            <MenuItem
              icon={PlugZap}
              onAction={() => open(<TestDialog provider={provider} onClose={onClose} />)}
            >
              {t("providers.test")}
            </MenuItem>
            {provider.type === "byok" && (
              <>
                <MenuItem
                  icon={Pencil}
                  onAction={() => open(<EditDialog provider={provider} onClose={onClose} />)}
                >
                  {t("providers.edit")}
                </MenuItem>
                <MenuItem
                  icon={KeyRound}
                  onAction={() => open(<KeyDialog provider={provider} onClose={onClose} />)}
                >
                  {t("providers.replaceKey")}
                </MenuItem>
                <MenuItem
                  icon={ListPlus}
                  onAction={() => open(<HeadersDialog provider={provider} onClose={onClose} />)}
                >
                  {t("providers.headers")}
                </MenuItem>
                <MenuItem
                  icon={Trash2}
                  destructive
                  onAction={() => open(<DeleteDialog provider={provider} onClose={onClose} />)}
                >
                  {t("common.delete")}
                </MenuItem>
              </>
            )}
          </RowMenu>
        )}
        empty={<Blank icon={Cpu} title={t("providers.empty")} text={t("providers.emptyHint")} />}
      />
      {dialog}
    </Page>
  );
}
