import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { CheckboxGroup } from "../ui/Checkbox.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { SecretDialog } from "../ui/Secret.tsx";
import { ofWebhook, TOPICS, type Topic, WEBHOOKS, type Webhook } from "./webhook.ts";

/** Edits `webhook`, or creates one. */
export function WebhookDialog({ webhook, onClose }: { webhook?: Webhook; onClose: () => void }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const [name, setName] = useState(webhook?.display_name ?? "");
  const [url, setUrl] = useState(webhook?.url ?? "");
  const [events, setEvents] = useState<Topic[]>(webhook?.events ?? ["approval.requested", "input.requested"]);
  const fields = { display_name: name.trim(), url: url.trim(), events };
  const create = useAction({
    run: (_, once) =>
      body(
        api.POST("/v1/webhooks", {
          body: fields,
          headers: { ...inWorkspace(workspace.id), ...once(fields) },
        }),
      ),
    refresh: [WEBHOOKS],
  });
  const update = useAction({
    run: (changed: Webhook) =>
      api.PATCH("/v1/webhooks/{webhook_id}", { params: ofWebhook(changed), body: fields }),
    refresh: [WEBHOOKS],
    done: t("common.saved"),
    onSuccess: onClose,
  });
  if (create.data) {
    return (
      <SecretDialog
        title={t("webhooks.made")}
        text={t("webhooks.madeHint")}
        label={t("webhooks.secret")}
        secret={"secret" in create.data ? create.data.secret : null}
        onClose={onClose}
      />
    );
  }
  return (
    <FormDialog
      title={t(webhook ? "webhooks.editTitle" : "webhooks.new")}
      confirm={t(webhook ? "common.save" : "common.create")}
      action={webhook ? { ...update, mutate: () => update.mutate(webhook) } : create}
      onClose={onClose}
    >
      <Field
        label={t("webhooks.url")}
        hint={t("webhooks.urlHint")}
        invalid={t("common.required")}
        placeholder="https://example.com/roost"
        inputMode="url"
        autoComplete="off"
        spellCheck="false"
        autoFocus
        isRequired
        value={url}
        onChange={setUrl}
      />
      <Field
        label={t("common.name")}
        hint={t("webhooks.nameHint")}
        autoComplete="off"
        maxLength={200}
        value={name}
        onChange={setName}
      />
      <CheckboxGroup
        label={t("webhooks.events")}
        options={(Object.keys(TOPICS) as Topic[]).map((value) => ({
          value,
          label: t(TOPICS[value]),
          hint: value,
        }))}
        value={events}
        onChange={setEvents}
        isRequired
      />
    </FormDialog>
  );
}
