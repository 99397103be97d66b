import { useQuery } from "@tanstack/react-query";
import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Form } from "../ui/Form.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Loading } from "../ui/States.tsx";
import { ModelField, type Offered } from "./ModelField.tsx";
import { ProblemNotice } from "./ProblemNotice.tsx";
import { modelsQuery, ofProvider, type Provider } from "./queries.ts";

export function TestDialog({ provider, onClose }: { provider: Provider; onClose: () => void }) {
  const { t } = useTranslation();
  const query = modelsQuery(useWorkspace().id, provider.id);
  const { data, error, isFetching, refetch } = useQuery({
    ...query,
    refetchOnMount: "always",
    refetchOnWindowFocus: false,
  });
  const survey = isFetching || error ? undefined : data;
  return (
    <Dialog title={t("providers.test")} onClose={onClose}>
      {isFetching ? <Loading /> : <ErrorNotice error={error} />}
      <ProblemNotice problem={survey?.problem} />
      {survey && !survey.problem && (
        <Passed
          text={
            survey.models.length === 0
              ? t("providers.noModels")
              : t("providers.lists", { models: survey.models.length })
          }
        />
      )}
      {/* A server with no list, or a key that may not read it, can still serve a model. */}
      {survey && <Greeting provider={provider} offered={survey.models} />}
      <div className="flex justify-end gap-2">
        <Button onPress={() => refetch()}>{t("providers.testAgain")}</Button>
        <Button tone="primary" onPress={onClose}>
          {t("common.done")}
        </Button>
      </div>
    </Dialog>
  );
}

function Greeting({ provider, offered }: { provider: Provider; offered: Offered[] }) {
  const { t } = useTranslation();
  const headers = inWorkspace(useWorkspace().id);
  const [typed, setTyped] = useState(offered[0]?.model ?? "");
  const greet = useAction({
    run: (model: string) =>
      body(
        api.POST("/v1/model-providers/{provider_id}/greetings", {
          params: ofProvider(provider.id),
          body: { model },
          headers,
        }),
      ),
  });
  const model = typed.trim();
  const outcome = greet.variables === model ? greet.data : undefined;
  return (
    <Form onSubmit={() => greet.isPending || greet.mutate(model)}>
      <ModelField offered={offered} hint={t("providers.greetHint")} value={typed} onChange={setTyped} />
      <Button type="submit" isPending={greet.isPending} className="sm:self-start">
        {t("providers.greet")}
      </Button>
      {outcome?.failure && (
        <Notice tone="bad" role="alert" title={t([`failure.${outcome.failure.code}`, "failure.internal"])}>
          <span lang="en" className="text-xs text-soft">
            {outcome.failure.message}
          </span>
        </Notice>
      )}
      {outcome && !outcome.failure && <Passed text={t("providers.answered", { model })} />}
      <ErrorNotice error={greet.error} />
    </Form>
  );
}

function Passed({ text }: { text: string }) {
  return (
    <p role="status" className="flex gap-2 font-medium wrap-anywhere">
      <CircleCheck className="mt-0.5 text-accent" />
      {text}
    </p>
  );
}
