import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { type ModelChoice, ModelPicker } from "../providers/ModelPicker.tsx";
import { NewProvider } from "../providers/NewProvider.tsx";
import { type Provider, providersQuery } from "../providers/queries.ts";
import { Page } from "../shell/Page.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Failure, Loading } from "../ui/States.tsx";

/** Takes a workspace with no Agent to its first one. Where it stands follows from what exists. */
export default function Welcome() {
  const { t } = useTranslation();
  const { data: providers, error, refetch } = useQuery(providersQuery(useWorkspace().id));
  const newest = providers?.at(-1);
  return (
    <Page
      title={t(newest ? "welcome.choose" : "welcome.connect")}
      lead={t(newest ? "welcome.chooseLead" : "welcome.connectLead")}
      narrow
    >
      {!providers && (error ? <Failure error={error} retry={refetch} /> : <Loading />)}
      {providers && (newest ? <StarterForm provider={newest} /> : <NewProvider onAdded={() => {}} />)}
    </Page>
  );
}

function StarterForm({ provider }: { provider: Provider }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const navigate = useNavigate();
  const [choice, setChoice] = useState<ModelChoice>({
    providerId: provider.id,
    format: provider.format,
    model: "",
  });
  const [window, setWindow] = useState("");
  const create = useAction<Schemas["AgentVersion"]>({
    run: (_, once) => {
      const limits = choice.limits ?? { context_window: Number(window) || undefined };
      const starter = { model_provider_id: choice.providerId, model: choice.model.trim(), ...limits };
      const headers = { ...inWorkspace(workspace.id), ...once(starter) };
      return body(api.POST("/v1/starter-agents", { body: starter, headers }));
    },
    refresh: [["agents"]],
    onSuccess: ({ agent_id }) =>
      navigate({ to: "/sessions/new", search: { agent: agent_id }, replace: true }),
  });
  return (
    <Form onSubmit={() => create.isPending || create.mutate()}>
      <ModelPicker suggest value={choice} onChange={setChoice} />
      {choice.model && !choice.limits && (
        <Field
          label={t("welcome.window")}
          hint={t("welcome.windowHint")}
          invalid={t("welcome.windowInvalid")}
          inputMode="numeric"
          pattern="[1-9][0-9]{3,8}"
          placeholder={t("agentModel.automatic")}
          value={window}
          onChange={(typed) => setWindow(typed.normalize("NFKC").replaceAll(",", ""))}
        />
      )}
      <ErrorNotice error={create.error} />
      <div className="flex flex-col gap-x-5 gap-y-3 text-center sm:flex-row sm:items-center">
        <Button type="submit" tone="primary" isPending={create.isPending}>
          {t("welcome.create")}
        </Button>
        <Link to="/agents/new" className="rounded text-soft underline hover:text-ink">
          {t("welcome.ownAgent")}
        </Link>
      </div>
    </Form>
  );
}
