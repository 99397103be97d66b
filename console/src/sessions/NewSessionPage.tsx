import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Bot, Check } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { FieldError, Label, Radio, RadioGroup } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api, body, inWorkspace } from "../api/client.ts";
import { agentsQuery, newestVersionQuery, refreshSessionLists } from "../api/queries.ts";
import type { Agent } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Page } from "../shell/Page.tsx";
import { useSearchParams } from "../shell/search.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Failure, Loading } from "../ui/States.tsx";
import { CredentialWarnings } from "../vaults/CredentialWarnings.tsx";
import type { Vault } from "../vaults/queries.ts";
import { VaultChoice } from "../vaults/VaultChoice.tsx";
import { Suggestions } from "../welcome/Suggestions.tsx";

const Welcome = lazy(() => import("../welcome/Welcome.tsx"));

export function NewSessionPage() {
  const { t } = useTranslation();
  const { data: agents, error, refetch } = useQuery(agentsQuery(useWorkspace().id));
  const published = agents?.filter(({ latest_version }) => latest_version > 0);
  if (published?.length === 0) {
    return (
      <Suspense fallback={<Loading />}>
        <Welcome />
      </Suspense>
    );
  }
  return (
    <Page title={t("sessions.new")} lead={t("newSession.lead")} narrow>
      {!published && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      {published && <NewSessionForm agents={published} />}
    </Page>
  );
}

function NewSessionForm({ agents }: { agents: Agent[] }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const navigate = useNavigate();
  const [search] = useSearchParams();
  const [chosen, setAgentId] = useState(search.agent);
  const agentId = (agents.length === 1 ? agents[0] : agents.find(({ id }) => id === chosen))?.id;
  const [label, setLabel] = useState("");
  const [vaults, setVaults] = useState<Vault[]>([]);
  const newest = useQuery({ ...newestVersionQuery(agentId ?? ""), enabled: Boolean(agentId) }).data?.items[0];
  const start = useAction({
    run: async ({ agent_id }: { agent_id: string; message?: string }, once) => {
      const session = { agent_id, display_name: label.trim(), vault_ids: vaults.map(({ id }) => id) };
      // One key for both attempts: a refused request does not use it up.
      const headers = { ...inWorkspace(workspace.id), ...once(session) };
      const create = (timezone?: string) =>
        body(api.POST("/v1/sessions", { body: { ...session, timezone }, headers }));
      try {
        return await create(Intl.DateTimeFormat().resolvedOptions().timeZone);
      } catch (error) {
        // A browser may report an offset, "Etc/Unknown", or a zone that is newer than the server's list.
        if (hasStatus(error, 400) && error.message.startsWith("timezone: ")) return create();
        throw error;
      }
    },
    onSuccess: async ({ id }, { message }) => {
      if (message) {
        const draft = (await import("../conversation/Draft.ts")).Draft.of(id);
        draft.write(message);
        draft.send();
      }
      void refreshSessionLists();
      return navigate({ to: "/sessions/$sessionId", params: { sessionId: id } });
    },
  });
  return (
    <Form onSubmit={() => agentId && start.mutate({ agent_id: agentId })}>
      <RadioGroup isRequired value={agentId ?? null} onChange={setAgentId} className="flex flex-col gap-1.5">
        <Label className="font-medium">{t("sessions.agent")}</Label>
        <div className="relative -m-1 flex max-h-80 flex-col gap-2 overflow-y-auto p-1">
          {agents.map((agent) => (
            <Radio
              key={agent.id}
              value={agent.id}
              className="group relative flex cursor-pointer items-center gap-3 rounded-xl border border-edge bg-card p-3 outline-accent hover:bg-side data-focus-visible:outline-2 data-selected:border-accent data-selected:bg-accent-wash"
            >
              <span className="grid size-8 shrink-0 place-items-center rounded-lg bg-wash text-soft group-data-selected:text-accent">
                <Bot />
              </span>
              <span className="min-w-0 flex-1 font-medium wrap-anywhere">{agent.name}</span>
              <Check className="invisible text-accent group-data-selected:visible" />
            </Radio>
          ))}
        </div>
        <FieldError className="text-xs text-bad">{t("newSession.agentMissing")}</FieldError>
      </RadioGroup>
      <Field
        label={t("sessions.label")}
        hint={t("newSession.labelHint")}
        autoComplete="off"
        maxLength={200}
        value={label}
        onChange={setLabel}
      />
      <VaultChoice value={vaults} onChange={setVaults} />
      {newest && <CredentialWarnings mcp={newest.config.mcp} vaults={vaults} />}
      <ErrorNotice error={start.error} title={t("newSession.failed")} />
      <Button type="submit" tone="primary" isPending={start.isPending} className="sm:self-start">
        {t("newSession.start")}
      </Button>
      {agentId && (
        <Suggestions
          agentId={agentId}
          isDisabled={start.isPending}
          onPick={(message) => start.mutate({ agent_id: agentId, message })}
        />
      )}
    </Form>
  );
}
