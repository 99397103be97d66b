import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Loading } from "../ui/States.tsx";
import { GreetingOutcome, Passed, useGreeting } from "./Greeting.tsx";
import { emptyListHint, ModelField, type Offered } from "./ModelField.tsx";
import { ProblemNotice } from "./ProblemNotice.tsx";
import { modelsQuery, type Provider } from "./queries.ts";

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
              ? t(emptyListHint(provider))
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
  const [typed, setTyped] = useState(offered[0]?.model ?? "");
  const greeting = useGreeting(provider.id, { model: typed.trim() });
  return (
    <Form onSubmit={greeting.send}>
      <ModelField offered={offered} hint={t("providers.greetHint")} value={typed} onChange={setTyped} />
      <Button type="submit" isPending={greeting.isPending} className="sm:self-start">
        {t("providers.greet")}
      </Button>
      <GreetingOutcome {...greeting} />
    </Form>
  );
}
