import { ArrowDown, ArrowUp, Plus } from "lucide-react";
import { useTranslation } from "react-i18next";
import { Button, IconButton } from "../ui/Button.tsx";
import { Section } from "../ui/Section.tsx";
import { CARD, Card, ProblemAt, replaced } from "./fields.tsx";
import { ModelFields } from "./ModelFields.tsx";
import { BLANK, type Part, type ServedModel, type Values } from "./values.ts";

const MAX_FALLBACKS = 4;

export function ModelSection({ value, onChange }: Part<Values>) {
  const { t } = useTranslation();
  return (
    <Section title={t("agentModel.title")}>
      <div className={CARD}>
        <ModelFields prefix="" value={value} onChange={(served) => onChange({ ...value, ...served })} />
      </div>
    </Section>
  );
}

export function FallbackSection({ value, onChange }: Part<Values>) {
  const { t } = useTranslation();
  const { fallbacks = [] } = value;
  const set = (list: ServedModel[]) => onChange({ ...value, fallbacks: list.length > 0 ? list : undefined });
  return (
    <Section
      title={t("agentFallbacks.title")}
      lead={t("agentFallbacks.lead")}
      action={
        <Button
          aria-label={t("agentFallbacks.add")}
          isDisabled={fallbacks.length >= MAX_FALLBACKS}
          onPress={() => set([...fallbacks, { model_provider_id: "", model: BLANK.model }])}
        >
          <Plus />
          {t("common.add")}
        </Button>
      }
    >
      <div className="flex flex-col gap-3">
        {fallbacks.map((fallback, index) => {
          const path = `fallbacks[${index}]`;
          const name = t("agentFallbacks.one", { number: index + 1 });
          const moves = [
            [ArrowUp, t("agentFallbacks.earlier", { name }), index - 1],
            [ArrowDown, t("agentFallbacks.later", { name }), index + 1],
          ] as const;
          return (
            <Card
              key={path}
              name={name}
              about={fallback.model.model}
              actions={moves.map(([icon, label, to]) => (
                <IconButton
                  key={label}
                  icon={icon}
                  label={label}
                  className="-mr-3"
                  isDisabled={!fallbacks[to]}
                  onPress={() => set(fallbacks.toSpliced(index, 1).toSpliced(to, 0, fallback))}
                />
              ))}
              onRemove={() => set(replaced(fallbacks, index, undefined))}
            >
              <ProblemAt path={path} />
              <ModelFields
                prefix={`${path}.`}
                value={fallback}
                onChange={(served) => set(replaced(fallbacks, index, served))}
              />
            </Card>
          );
        })}
      </div>
    </Section>
  );
}
