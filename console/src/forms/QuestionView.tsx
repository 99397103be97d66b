import type { TFunction } from "i18next";
import { useId } from "react";
import { CheckboxGroup, Radio, RadioGroup } from "react-aria-components";
import { useTranslation } from "react-i18next";
import type { Question } from "../api/types.ts";
import { Checkbox } from "../ui/Checkbox.tsx";
import { BOX } from "../ui/Form.tsx";
import { Notice } from "../ui/Notice.tsx";
import type { Option } from "../ui/Select.tsx";
import { type Entry, OTHER } from "./entries.ts";

const LINE = `${BOX} h-10 aria-invalid:border-bad pointer-coarse:h-11`;

interface Props {
  question: Question;
  entry: Entry;
  fault?: string;
  onChange: (entry: Entry) => void;
}

export function QuestionView(props: Props) {
  const { t } = useTranslation();
  const id = useId();
  const { question, fault } = props;
  const { header, prompt, required } = question;
  return (
    <div className="flex flex-col gap-1.5">
      {header && <p className="-mb-1 text-xs text-soft wrap-anywhere">{header}</p>}
      <p dir="auto" className="font-medium whitespace-pre-wrap wrap-anywhere">
        <span id={`${id}-prompt`}>{prompt}</span>
        {!required && <span className="ms-2 text-xs font-normal text-soft">{t("form.optional")}</span>}
      </p>
      <Widget {...props} names={{ "aria-labelledby": `${id}-prompt`, "aria-describedby": `${id}-notes` }} />
      <div id={`${id}-notes`} className="text-xs wrap-anywhere">
        <p className="text-soft">{hints(question, t).join(" · ")}</p>
        {fault && (
          <p role="alert" className="text-bad">
            {fault}
          </p>
        )}
      </div>
    </div>
  );
}

function hints({ rules, widget }: Question, t: TFunction): string[] {
  if (!rules) return [];
  const isText = widget.type === "text";
  const limits = [
    ["minimum", rules.minimum],
    ["maximum", rules.maximum],
    [isText ? "shortest" : "fewest", rules.min_length],
    [isText ? "longest" : "most", rules.max_length],
  ] as const;
  return [
    ...(rules.format ? [t(`formRule.${rules.format}`)] : []),
    ...limits.flatMap(([name, limit]) => (typeof limit === "number" ? t(`formRule.${name}`, { limit }) : [])),
  ];
}

type WidgetProps = Props & { names: Record<"aria-labelledby" | "aria-describedby", string> };

function Widget(props: WidgetProps) {
  const { t } = useTranslation();
  const { question, entry, fault, names, onChange } = props;
  const { widget } = question;
  const typing = {
    value: entry.text,
    dir: "auto",
    autoComplete: "off",
    "aria-invalid": Boolean(fault),
    onChange: (event: { target: { value: string } }) => onChange({ ...entry, text: event.target.value }),
  };
  switch (widget.type) {
    case "text": {
      const field = { ...typing, ...names, required: question.required };
      if (!widget.data.multiline) return <input type="text" {...field} className={LINE} />;
      return <textarea rows={3} {...field} className={`${BOX} py-2 aria-invalid:border-bad`} />;
    }
    case "confirm": {
      const options = [
        { value: "true", label: t("form.yes") },
        { value: "false", label: t("form.no") },
      ];
      return <Choices {...props} options={options} className="flex gap-8" />;
    }
    case "select": {
      const { options, multiple, allow_other } = widget.data;
      const listed = options.map(({ label, description }, at) => ({
        value: String(at),
        label,
        hint: description ?? undefined,
      }));
      const other = allow_other ? [{ value: OTHER, label: t("form.other") }] : [];
      return (
        <>
          <Choices {...props} options={[...listed, ...other]} multiple={multiple} />
          {entry.chosen.includes(OTHER) && (
            <input
              type="text"
              {...typing}
              aria-label={t("form.otherAnswer")}
              placeholder={t("form.otherAnswer")}
              className={LINE}
            />
          )}
        </>
      );
    }
    default:
      return (
        <Notice tone="wait" title={t("form.unsupported")}>
          {t("form.unsupportedHint", { id: widget.data.id })}
        </Notice>
      );
  }
}

function Choices(props: WidgetProps & { options: Option<string>[]; multiple?: boolean; className?: string }) {
  const { t } = useTranslation();
  const { question, entry, fault, names, options, multiple, className = "", onChange } = props;
  const choose = (chosen: string[]) => onChange({ ...entry, chosen });
  const group = {
    ...names,
    className,
    isRequired: question.required,
    isInvalid: Boolean(fault),
    validationBehavior: "aria",
  } as const;
  if (multiple) {
    return (
      <CheckboxGroup {...group} value={entry.chosen} onChange={choose}>
        {options.map((option) => (
          <Checkbox key={option.value} {...option} />
        ))}
      </CheckboxGroup>
    );
  }
  return (
    <>
      <RadioGroup {...group} value={entry.chosen[0] ?? null} onChange={(value) => choose([value])}>
        {options.map(({ value, label, hint }) => (
          <Radio
            key={value}
            value={value}
            className="group/radio relative flex cursor-pointer gap-2.5 py-1 pointer-coarse:py-2"
          >
            <span className="mt-px size-4.5 shrink-0 rounded-full border border-soft/70 bg-card outline-offset-2 outline-accent group-data-focus-visible/radio:outline-2 group-data-selected/radio:border-5 group-data-selected/radio:border-accent" />
            <span className="min-w-0 wrap-anywhere">
              {label}
              {hint && <span className="block text-xs text-soft">{hint}</span>}
            </span>
          </Radio>
        ))}
      </RadioGroup>
      {!question.required && entry.chosen.length > 0 && (
        <button
          type="button"
          onClick={() => choose([])}
          className="self-start rounded py-1 text-xs text-soft underline"
        >
          {t("form.clear")}
        </button>
      )}
    </>
  );
}
