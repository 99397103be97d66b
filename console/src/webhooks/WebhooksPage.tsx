import { Link } from "@tanstack/react-router";
import { Plus, Webhook } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, inWorkspace } from "../api/client.ts";
import { usePages } from "../api/paging.ts";
import { Owner } from "../people/Owner.tsx";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { Button } from "../ui/Button.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { WebhookActions } from "./WebhookActions.tsx";
import { WebhookDialog } from "./WebhookDialog.tsx";
import { nameOf, TOPICS, WEBHOOKS } from "./webhook.ts";

export function WebhooksPage() {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const [creating, setCreating] = useState(false);
  const webhooks = usePages([...WEBHOOKS, workspace.id], (query) =>
    api.GET("/v1/webhooks", { params: { query }, headers: inWorkspace(workspace.id) }),
  );
  const create = (
    <Button tone="primary" onPress={() => setCreating(true)}>
      <Plus />
      {t("webhooks.new")}
    </Button>
  );
  return (
    <Page title={t("webhooks.title")} lead={t("webhooks.lead")} action={create}>
      <Table
        label={t("webhooks.title")}
        rows={webhooks}
        rowKey={({ id }) => id}
        columns={[
          {
            header: t("common.name"),
            cell: (webhook) => (
              <>
                <Link
                  to="/settings/webhooks/$webhookId"
                  params={{ webhookId: webhook.id }}
                  className="rounded text-accent hover:underline"
                >
                  {nameOf(webhook)}
                </Link>
                <span className="verbatim line-clamp-2 text-xs font-normal text-soft">{webhook.url}</span>
              </>
            ),
          },
          {
            header: t("webhooks.events"),
            cell: ({ events }) => (
              <ul className="whitespace-nowrap @max-xl:text-right">
                {events.map((topic) => (
                  <li key={topic}>{t(TOPICS[topic])}</li>
                ))}
              </ul>
            ),
          },
          {
            header: t("handover.owner"),
            cell: ({ owner, enabled, api_key_id }) => (
              <>
                <Owner owner={owner} inUse={enabled} />
                {api_key_id && <span className="block text-xs text-soft">{t("handover.byKey")}</span>}
              </>
            ),
          },
          {
            header: t("webhooks.state"),
            cell: ({ enabled }) => (
              <Badge tone={enabled ? "good" : "plain"}>{t(enabled ? "webhooks.on" : "webhooks.off")}</Badge>
            ),
          },
        ]}
        actions={(webhook) => <WebhookActions webhook={webhook} />}
        empty={<Blank icon={Webhook} title={t("webhooks.none")} text={t("webhooks.noneHint")} />}
      />
      {creating && <WebhookDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}
