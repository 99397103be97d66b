import { Plus } from "lucide-react";
import { useTranslation } from "react-i18next";
import { Button } from "../ui/Button.tsx";
import { Checkbox } from "../ui/Checkbox.tsx";
import { Section } from "../ui/Section.tsx";
import { Select } from "../ui/Select.tsx";
import { CARD, Card, COLUMNS, ProblemAt, replaced, Text } from "./fields.tsx";
import {
  type CustomWidget,
  type Part,
  STOCK_WIDGETS,
  schemaText,
  type Values,
  type Widget,
} from "./values.ts";

const switched = (on: boolean) => ({ type: on ? "enabled" : "disabled" }) as const;
const NEW_WIDGET: CustomWidget = {
  type: "custom",
  id: "",
  description: "",
  props: { type: "object" },
  answer: { type: "object" },
};

export function FormSection({ value, onChange }: Part<Values["builtin"]["ask_user"]>) {
  const { t } = useTranslation();
  const widgets = value?.widgets ?? [];
  const set = (widgets: Widget[]) => onChange(widgets.length > 0 ? { ...value, widgets } : null);
  return (
    <Section title={t("agentForms.title")} lead={t("agentForms.lead")}>
      <div className="flex flex-col gap-3">
        <ProblemAt path="builtin.ask_user" />
        <div className={CARD}>
          <div className="grid gap-x-4 sm:grid-cols-3">
            {STOCK_WIDGETS.map((type) => (
              <Checkbox
                key={type}
                label={t(`agentForms.${type}`)}
                isSelected={widgets.some((widget) => widget.type === type)}
                onChange={(on) =>
                  set(on ? [...widgets, { type }] : widgets.filter((widget) => widget.type !== type))
                }
              />
            ))}
          </div>
          <Button className="self-start" onPress={() => set([...widgets, NEW_WIDGET])}>
            <Plus />
            {t("agentForms.addCustom")}
          </Button>
        </div>
        {widgets.map((widget, index) => {
          const path = `builtin.ask_user.widgets[${index}]`;
          return (
            widget.type === "custom" && (
              <Custom
                key={path}
                path={path}
                widget={widget}
                onChange={(next) => set(replaced(widgets, index, next))}
              />
            )
          );
        })}
      </div>
    </Section>
  );
}

function Custom({
  path,
  widget,
  onChange,
}: {
  path: string;
  widget: CustomWidget;
  onChange: (widget?: CustomWidget) => void;
}) {
  const { t } = useTranslation();
  return (
    <Card name={widget.id} about={t("agentForms.customHint")} onRemove={() => onChange()}>
      <div className={COLUMNS}>
        {(["id", "description", "props", "answer"] as const).map((key) => {
          const isSchema = key === "props" || key === "answer";
          return (
            <Text
              key={key}
              path={`${path}.${key}`}
              label={t(`agentForms.${key}`)}
              rows={isSchema ? 6 : key === "description" ? 2 : undefined}
              className={isSchema ? "[&_textarea]:font-mono" : ""}
              value={schemaText(widget[key])}
              onChange={(text) => onChange({ ...widget, [key]: text })}
            />
          );
        })}
      </div>
    </Card>
  );
}

export function SessionSection({ value, onChange }: Part<Values>) {
  const { t } = useTranslation();
  return (
    <Section title={t("agentSession.title")}>
      <div className={CARD}>
        <div>
          <Checkbox
            label={t("agentSession.attachments")}
            hint={t("agentSession.attachmentsHint")}
            isSelected={value.attachments.type === "enabled"}
            onChange={(on) => onChange({ ...value, attachments: switched(on) })}
          />
          <Checkbox
            label={t("agentSession.data")}
            hint={t("agentSession.dataHint")}
            isSelected={value.volume.data.type === "enabled"}
            onChange={(on) => onChange({ ...value, volume: { ...value.volume, data: switched(on) } })}
          />
        </div>
        <Select
          label={t("agentSession.naming")}
          className="sm:max-w-sm"
          options={(["never", "empty", "until_user_edits"] as const).map((value) => ({
            value,
            label: t(`agentSession.${value}`),
          }))}
          value={value.builtin.session_display_name.when}
          onChange={(when) =>
            onChange({
              ...value,
              builtin: {
                ...value.builtin,
                session_display_name: { ...value.builtin.session_display_name, when },
              },
            })
          }
        />
      </div>
    </Section>
  );
}
