import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useTranslation } from "react-i18next";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Select } from "../ui/Select.tsx";
import { emptyListHint, ModelField, type Offered } from "./ModelField.tsx";
import { NewProviderDialog } from "./NewProvider.tsx";
import { ProblemNotice } from "./ProblemNotice.tsx";
import { type Format, modelsQuery, type Provider, providersQuery } from "./queries.ts";

export interface ModelChoice {
  providerId: string;
  format: Format;
  model: string;
  /** Values for the config, where the provider or the published prices give the model's window. */
  limits?: { context_window: number; max_tokens: number; image_input: Offered["image_input"] };
}

interface Props {
  value: { providerId?: string; model: string };
  onChange: (choice: ModelChoice) => void;
  providerError?: string;
  modelError?: string;
  /** Fills an empty model with the first that the provider lists. */
  suggest?: boolean;
}

function choiceOf({ id, format }: Provider, model: string, offered: Offered[] = []): ModelChoice {
  const { context_window, max_tokens, image_input } = offered.find((each) => each.model === model) ?? {};
  const limits =
    context_window && max_tokens && image_input ? { context_window, max_tokens, image_input } : undefined;
  return { providerId: id, format, model, limits };
}

/** A provider of the workspace, and one of its models. */
export function ModelPicker({ value, onChange, providerError, modelError, suggest }: Props) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const [adding, setAdding] = useState(false);
  const { data: providers = [], error } = useQuery(providersQuery(workspace.id));
  const provider = providers.find(({ id }) => id === value.providerId);
  const survey = useQuery({ ...modelsQuery(workspace.id, provider?.id ?? ""), enabled: Boolean(provider) });
  const offered = survey.data?.models;
  const pick = (model: string) => provider && onChange(choiceOf(provider, model, offered));

  const fill = useEffectEvent((model: string) => suggest && !value.model && pick(model));
  useEffect(() => {
    if (offered?.[0]) fill(offered[0].model);
  }, [offered]);

  return (
    <div className="flex flex-col gap-5">
      <div className="flex flex-col gap-1.5">
        <div className="flex items-start gap-2">
          <Select
            label={t("providers.provider")}
            className="flex-1"
            isRequired
            options={providers.map((each) => ({
              value: each.id,
              label: each.type === "byok" ? each.display_name : t("providers.embedded"),
              hint: each.type === "byok" ? each.base_url : undefined,
            }))}
            value={provider?.id}
            onChange={(id) => {
              const chosen = providers.find((each) => each.id === id);
              if (chosen && chosen !== provider) onChange(choiceOf(chosen, ""));
            }}
          />
          <Button aria-label={t("providers.add")} className="mt-7" onPress={() => setAdding(true)}>
            <Plus />
            {t("common.add")}
          </Button>
        </div>
        {providerError && <p className="text-xs text-bad">{providerError}</p>}
      </div>
      <ModelField
        offered={offered ?? []}
        isLoading={survey.isLoading}
        isDisabled={!provider}
        hint={t(
          provider && offered?.length === 0 && !survey.data?.problem
            ? emptyListHint(provider)
            : "providers.modelHint",
        )}
        error={modelError}
        value={value.model}
        onChange={pick}
      />
      <ProblemNotice problem={survey.data?.problem} />
      <ErrorNotice error={error ?? survey.error} />
      {adding && (
        <NewProviderDialog
          onAdded={(added) => onChange(choiceOf(added, ""))}
          onClose={() => setAdding(false)}
        />
      )}
    </div>
  );
}
