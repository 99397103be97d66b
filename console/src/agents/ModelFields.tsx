import { useQuery } from "@tanstack/react-query";
import { use, useState } from "react";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { GreetingOutcome, useGreeting } from "../providers/Greeting.tsx";
import { type ModelChoice, ModelPicker } from "../providers/ModelPicker.tsx";
import { modelsQuery } from "../providers/queries.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Checkbox } from "../ui/Checkbox.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Select } from "../ui/Select.tsx";
import { COLUMNS, Count, FoldedFields, ProblemAt, ProblemsContext, Text } from "./fields.tsx";
import { slipsInModel } from "./problems.ts";
import {
  decimalOf,
  decimalText,
  inFormat,
  type Model,
  maxOf,
  type Part,
  SAMPLING,
  type ServedModel,
  schemaText,
  tidyModel,
} from "./values.ts";

const THINKING = ["adaptive", "between_tools", "enabled", "disabled"] as const;
const DISPLAYS = ["summarized", "updates"] as const;
const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
const OPENAI_EFFORTS = ["none", "minimal", ...EFFORTS] as const;

/** A provider, a model and its settings. `prefix` leads to them in the config: "" or "fallbacks[0].". */
export function ModelFields({ prefix, value, onChange }: Part<ServedModel> & { prefix: string }) {
  const { t } = useTranslation();
  const { model, model_provider_id: providerId } = value;
  const path = `${prefix}model`;
  const survey = useQuery({ ...modelsQuery(useWorkspace().id, providerId), enabled: false }); // the picker fetches it
  const listed = survey.data?.models.find((each) => each.model === model.model);
  const setModel = (changed: Model) => onChange({ ...value, model: changed });
  const choose = ({ providerId, format, model: name, limits }: ModelChoice) => {
    // A window that came from the list belongs to the model that is being replaced.
    const context_window = model.context_window === listed?.context_window ? undefined : model.context_window;
    const chosen = { ...inFormat(model, format), model: name, context_window, ...limits };
    onChange({ ...value, model_provider_id: providerId, model: chosen });
  };

  const settings = tidyModel(model) as Schemas["NewGreeting"]["settings"];
  const greeting = useGreeting(providerId, { model: model.model, settings });
  const [wasTested, setTested] = useState(false);
  const slips = slipsInModel(value, prefix, t);
  const problems = { ...use(ProblemsContext), ...(wasTested && slips) };
  const test = () => {
    const hasSlips = Object.keys(slips).length > 0;
    setTested(hasSlips);
    if (!hasSlips) greeting.send();
  };
  const part = { path, can: listed?.capabilities, value: model, onChange: setModel };

  return (
    <ProblemsContext value={problems}>
      <div data-problem={problems[`${prefix}model_provider_id`]} tabIndex={-1} className="outline-none">
        <ModelPicker
          value={{ providerId: providerId || undefined, model: model.model }}
          onChange={choose}
          providerError={problems[`${prefix}model_provider_id`]}
          modelError={problems[`${path}.model`]}
        />
      </div>
      {listed?.capabilities?.tools === false && <Notice tone="wait" title={t("agentModel.noTools")} />}
      <ProblemAt path={path} />
      <div className={COLUMNS}>
        <Count
          path={`${path}.max_tokens`}
          label={t("agentModel.max_tokens")}
          hint={t("agentModel.max_tokensHint")}
          value={model.max_tokens}
          onChange={(max_tokens) => setModel({ ...model, max_tokens })}
        />
        <Count
          path={`${path}.context_window`}
          label={t("agentModel.context_window")}
          hint={t("agentModel.context_windowHint")}
          placeholder={t("agentModel.automatic")}
          value={model.context_window ?? 0}
          onChange={(tokens) => setModel({ ...model, context_window: tokens || undefined })}
        />
        <Reasoning {...part} />
      </div>
      <Checkbox
        label={t("agentModel.images")}
        hint={t("agentModel.imagesHint")}
        isSelected={model.image_input === "supported"}
        onChange={(on) => setModel({ ...model, image_input: on ? "supported" : "unsupported" })}
      />
      <Parameters {...part} />
      <div className="flex flex-wrap items-center gap-x-3 gap-y-1.5">
        <Button isPending={greeting.isPending} onPress={test}>
          {t("agentModel.test")}
        </Button>
        <p className="text-xs text-soft">{t("agentModel.testHint")}</p>
      </div>
      <GreetingOutcome {...greeting} />
    </ProblemsContext>
  );
}

interface Props extends Part<Model> {
  path: string;
  /** What the provider lists for the model, if anything. */
  can: Schemas["ModelCapabilities"] | null | undefined;
}

function Reasoning({ path, can, value: model, onChange }: Props) {
  const { t } = useTranslation();
  if (model.format !== "anthropic") {
    return (
      <OrDefault
        label={t("agentModel.effort")}
        options={OPENAI_EFFORTS.map((value) => ({ value, label: t(`agentEffort.${value}`) }))}
        listed={can?.efforts}
        value={model.reasoning_effort ?? null}
        onChange={(reasoning_effort) => onChange({ ...model, reasoning_effort })}
      />
    );
  }
  const { thinking } = model;
  const setBudget = (budget_tokens: number) =>
    onChange({ ...model, thinking: { type: "enabled", budget_tokens } });
  return (
    <>
      <OrDefault
        label={t("agentModel.thinking")}
        options={THINKING.map((value) => ({ value, label: t(`agentThinking.${value}`) }))}
        listed={can?.thinking}
        value={thinking?.type ?? null}
        onChange={(type) =>
          type === "enabled" ? setBudget(1024) : onChange({ ...model, thinking: type && { type } })
        }
      />
      <OrDefault
        label={t("agentModel.effort")}
        options={EFFORTS.map((value) => ({ value, label: t(`agentEffort.${value}`) }))}
        listed={can?.efforts}
        value={model.effort}
        onChange={(effort) => onChange({ ...model, effort })}
      />
      {thinking?.type === "adaptive" && (
        <OrDefault
          label={t("agentModel.display")}
          options={DISPLAYS.map((value) => ({ value, label: t(`agentDisplay.${value}`) }))}
          value={thinking.display ?? null}
          onChange={(display) =>
            onChange({ ...model, thinking: { ...thinking, display: display ?? undefined } })
          }
        />
      )}
      {thinking?.type === "enabled" && (
        <Count
          path={`${path}.thinking.budget_tokens`}
          label={t("agentModel.budget")}
          hint={t("agentModel.budgetHint")}
          value={thinking.budget_tokens}
          onChange={setBudget}
        />
      )}
    </>
  );
}

function Parameters({ path, can, value: model, onChange }: Props) {
  const { t } = useTranslation();
  const keys = [...SAMPLING, "extra_body"] as const;
  return (
    <FoldedFields
      paths={keys.map((key) => `${path}.${key}`)}
      title={t("agentModel.parameters")}
      isUsed={keys.some((key) => model[key] != null)}
    >
      <div className={COLUMNS}>
        {SAMPLING.map((key) => (
          <Text
            key={key}
            path={`${path}.${key}`}
            label={t(`agentModel.${key}`)}
            hint={
              can?.[key] === false
                ? t("agentModel.unlisted")
                : t("agentModel.range", { max: maxOf(model, key) })
            }
            placeholder={t("agentModel.default")}
            inputMode="decimal"
            isDisabled={can?.[key] === false && model[key] == null}
            value={decimalText(model[key])}
            onChange={(text) => onChange({ ...model, [key]: decimalOf(text) })}
          />
        ))}
      </div>
      <Text
        path={`${path}.extra_body`}
        label={t("agentModel.extra_body")}
        hint={t("agentModel.extra_bodyHint")}
        placeholder='{"top_k": 40}'
        rows={3}
        className="[&_textarea]:font-mono"
        value={schemaText(model.extra_body ?? "")}
        onChange={(text) => onChange({ ...model, extra_body: text || undefined })}
      />
    </FoldedFields>
  );
}

interface ChoiceProps<Value> extends Part<Value | null> {
  label: string;
  options: { value: Value; label: string }[];
  listed?: string[] | null;
}

/** Offers what the provider lists. A value that is already set stays, with a warning if it is not listed. */
function OrDefault<Value extends string>({ label, options, listed, value, onChange }: ChoiceProps<Value>) {
  const { t } = useTranslation();
  const isListed = (each: Value) => !listed || listed.includes(each);
  const offered = options.filter((option) => option.value === value || isListed(option.value));
  const isRefused = value ? !isListed(value) : offered.length === 0;
  return (
    <Select<Value | "default">
      label={label}
      hint={isRefused ? t("agentModel.unlisted") : undefined}
      options={[{ value: "default", label: t("agentModel.default") }, ...offered]}
      value={value ?? "default"}
      onChange={(chosen) => chosen !== (value ?? "default") && onChange(chosen === "default" ? null : chosen)}
    />
  );
}
