import { useQuery } from "@tanstack/react-query";
import { Coins, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, inWorkspace } from "../api/client.ts";
import { allPages } from "../api/paging.ts";
import { queryClient, workspacesQuery } from "../api/queries.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { Page } from "../shell/Page.tsx";
import { Button } from "../ui/Button.tsx";
import { ConfirmDialog } from "../ui/FormDialog.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import type { Option } from "../ui/Select.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { RateDialog } from "./RateDialog.tsx";
import { draftOf, type Rate, TOKEN_PRICES, UNITS } from "./terms.ts";

/** Those of every workspace that the administrator is a member of. */
async function readProviders(): Promise<Option<string>[]> {
  const found = new Map<string, Option<string>>();
  for (const workspace of await queryClient.fetchQuery(workspacesQuery)) {
    const headers = inWorkspace(workspace.id);
    const listed = await unlessGone(
      allPages((query) => api.GET("/v1/model-providers", { params: { query }, headers })),
    );
    for (const { id, type, display_name } of listed ?? []) {
      found.set(id, {
        value: id,
        label: display_name || id,
        hint: type === "byok" ? workspace.name : undefined,
      });
    }
  }
  return [...found.values()];
}

const shown = (dollars: string) => `$${/\.\d$/.test(dollars) ? `${dollars}0` : dollars}`;

function Prices({ rate }: { rate: Rate }) {
  const { t } = useTranslation();
  const draft = draftOf(rate.terms);
  return (
    <div className="tabular-nums">
      {draft.price && shown(draft.price)}
      {TOKEN_PRICES.filter((name) => draft[name]).map((name) => (
        <div key={name}>
          <span className="text-soft">{t(`rates.${name}`)}</span> {shown(draft[name])}
        </div>
      ))}
    </div>
  );
}

export function RatesPage() {
  const { t } = useTranslation();
  const [open, setOpen] = useState<{ dialog: "set"; rate?: Rate } | { dialog: "delete"; rate: Rate }>();
  const close = () => setOpen(undefined);
  const rates = useQuery({
    queryKey: ["rates"],
    queryFn: () => allPages((query) => api.GET("/v1/organization/rates", { params: { query } })),
  });
  const providers = useQuery({ queryKey: ["rate-providers"], queryFn: readProviders }).data ?? [];

  const providerOf = (id: string) => providers.find(({ value }) => value === id) ?? { value: id, label: id };
  const nameOf = ({ terms }: Rate) => {
    if (terms.kind === "llm_tokens") return terms.model;
    const part =
      terms.kind === "storage" && terms.subject ? t(`rates.${terms.subject}`) : draftOf(terms).name;
    return t(`usageKind.${terms.kind}`) + (part && `: ${part}`);
  };
  const appliesTo = (rate: Rate) => {
    const { kind, provider } = draftOf(rate.terms);
    return (
      <>
        {nameOf(rate)}
        {kind === "llm_tokens" && (
          <span className="block text-xs font-normal text-soft">
            {provider ? providerOf(provider).label : t("rates.everyProvider")}
          </span>
        )}
      </>
    );
  };

  return (
    <Page
      title={t("nav.rates")}
      lead={t("rates.lead")}
      action={
        <Button tone="primary" onPress={() => setOpen({ dialog: "set" })}>
          <Plus />
          {t("rates.add")}
        </Button>
      }
    >
      <Table
        label={t("nav.rates")}
        rows={rates}
        rowKey={(rate) => rate.id}
        columns={[
          { header: t("rates.appliesTo"), cell: appliesTo },
          { header: t("rates.price"), cell: (rate) => <Prices rate={rate} />, numeric: true },
          { header: t("rates.unit"), cell: ({ terms }) => t(`rates.${UNITS[terms.kind]}`) },
          { header: t("rates.updated"), cell: (rate) => <Time value={rate.updated_at} /> },
        ]}
        actions={(rate) => (
          <RowMenu name={nameOf(rate)}>
            <MenuItem icon={Pencil} onAction={() => setOpen({ dialog: "set", rate })}>
              {t("rates.edit")}
            </MenuItem>
            <MenuItem icon={Trash2} destructive onAction={() => setOpen({ dialog: "delete", rate })}>
              {t("common.delete")}
            </MenuItem>
          </RowMenu>
        )}
        empty={<Blank icon={Coins} title={t("rates.empty")} text={t("rates.emptyHint")} />}
      />
      {open?.dialog === "set" && (
        <RateDialog
          rate={open.rate}
          existing={rates.data ?? []}
          providers={open.rate ? [providerOf(draftOf(open.rate.terms).provider)] : providers}
          onClose={close}
        />
      )}
      {open?.dialog === "delete" && <DeleteRate id={open.rate.id} name={nameOf(open.rate)} onClose={close} />}
    </Page>
  );
}

function DeleteRate({ id, name, onClose }: { id: string; name: string; onClose: () => void }) {
  const { t } = useTranslation();
  const remove = useAction({
    run: () =>
      unlessGone(api.DELETE("/v1/organization/rates/{rate_id}", { params: { path: { rate_id: id } } })),
    refresh: [["rates"]],
    onSuccess: onClose,
  });
  return (
    <ConfirmDialog
      title={t("rates.deleteTitle")}
      text={t("rates.deleteText", { name })}
      confirm={t("common.delete")}
      action={remove}
      onClose={onClose}
    />
  );
}
