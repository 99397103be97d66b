import { use } from "react";
import { useTranslation } from "react-i18next";
import { ModelPicker } from "../providers/ModelPicker.tsx";
import { Checkbox } from "../ui/Checkbox.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { CARD, COLUMNS, Count, ProblemsContext } from "./fields.tsx";
import { inFormat, type Model, type Part, type Values } from "./values.ts";

const THINKING = ["adaptive", "between_tools", "enabled", "disabled"] as const;
const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
const OPENAI_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh"] as const;

export function ModelSection({ value, onChange }: Part<Values>) {
  const { t } = useTranslation();
  const problems = use(ProblemsContext);
  const { model } = value;
  const setModel = (model: Model) => onChange({ ...value, model });
  return (
    <Section title={t("agentModel.title")}>
      <div className={CARD}>
        <div data-problem={problems.model_provider_id} tabIndex={-1} className="outline-none">
          <ModelPicker
            value={{ providerId: value.model_provider_id || undefined, model: model.model }}
            onChange={(choice) =>
              onChange({
                ...value,
                model_provider_id: choice.providerId,
                model: { ...inFormat(model, choice.format), model: choice.model, ...choice.limits },
              })
            }
            providerError={problems.model_provider_id}
            modelError={problems["model.model"]}
          />
        </div>
        <div className={COLUMNS}>
          {(["max_tokens", "context_window"] as const).map((key) => (
            <Count
              key={key}
              path={`model.${key}`}
              label={t(`agentModel.${key}`)}
              hint={t(`agentModel.${key}Hint`)}
              value={model[key]}
              onChange={(tokens) => setModel({ ...model, [key]: tokens })}
            />
          ))}
          <Reasoning value={model} onChange={setModel} />
        </div>
        <Checkbox
          label={t("agentModel.images")}
          hint={t("agentModel.imagesHint")}
          isSelected={model.image_input === "supported"}
          onChange={(on) => setModel({ ...model, image_input: on ? "supported" : "unsupported" })}
        />
      </div>
    </Section>
  );
}

function Reasoning({ value: model, onChange }: Part<Model>) {
  const { t } = useTranslation();
  if (model.format !== "anthropic") {
    return (
      <OrDefault
        label={t("agentModel.effort")}
        options={OPENAI_EFFORTS.map((value) => ({ value, label: t(`agentEffort.${value}`) }))}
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
        value={thinking?.type ?? null}
        onChange={(type) =>
          type === "enabled" ? setBudget(1024) : onChange({ ...model, thinking: type && { type } })
        }
      />
      <OrDefault
        label={t("agentModel.effort")}
        options={EFFORTS.map((value) => ({ value, label: t(`agentEffort.${value}`) }))}
        value={model.effort}
        onChange={(effort) => onChange({ ...model, effort })}
      />
      {thinking?.type === "enabled" && (
        <Count
          path="model.thinking.budget_tokens"
          label={t("agentModel.budget")}
          hint={t("agentModel.budgetHint")}
          value={thinking.budget_tokens}
          onChange={setBudget}
        />
      )}
    </>
  );
}

function OrDefault<Value extends string>(
  props: Part<Value | null> & { label: string; options: { value: Value; label: string }[] },
) {
  const { t } = useTranslation();
  return (
    <Select<Value | "default">
      label={props.label}
      options={[{ value: "default", label: t("agentModel.default") }, ...props.options]}
      value={props.value ?? "default"}
      onChange={(value) => props.onChange(value === "default" ? null : value)}
    />
  );
}
