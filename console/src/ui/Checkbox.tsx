import { Check } from "lucide-react";
import {
  Checkbox as AriaCheckbox,
  CheckboxGroup as AriaCheckboxGroup,
  type CheckboxProps,
} from "react-aria-components";
import { useTranslation } from "react-i18next";
import { FIELD, Labelled, type Wording } from "./Form.tsx";
import type { Option } from "./Select.tsx";

export function Checkbox({
  label,
  hint,
  ...props
}: Omit<CheckboxProps, "className" | "children"> & { label: string; hint?: string }) {
  return (
    <AriaCheckbox
      {...props}
      className="group/box relative flex cursor-pointer gap-2.5 py-1 data-disabled:cursor-default data-disabled:opacity-40 pointer-coarse:py-2"
    >
      <span className="mt-px grid size-4.5 shrink-0 place-items-center rounded border border-soft/70 bg-card text-on-solid outline-offset-2 outline-accent group-data-focus-visible/box:outline-2 group-data-selected/box:border-accent group-data-selected/box:bg-accent">
        <Check className="invisible size-3.5 group-data-selected/box:visible" />
      </span>
      <span className="min-w-0 wrap-anywhere">
        {label}
        {hint && <span className="block text-xs text-soft">{hint}</span>}
      </span>
    </AriaCheckbox>
  );
}

interface Props<Value> extends Wording {
  options: readonly Option<Value>[];
  value: Value[];
  onChange: (value: Value[]) => void;
  isRequired?: boolean;
  twoColumns?: boolean;
}

export function CheckboxGroup<Value extends string>(props: Props<Value>) {
  const { t } = useTranslation();
  const { options, value, onChange, isRequired, twoColumns, ...wording } = props;
  return (
    <AriaCheckboxGroup
      value={value}
      onChange={(chosen) => onChange(chosen as Value[])}
      isRequired={isRequired}
      className={FIELD}
    >
      <Labelled invalid={t("common.chooseSome")} {...wording}>
        <div className={`grid gap-x-4 ${twoColumns ? "sm:grid-cols-2" : ""}`}>
          {options.map((option) => (
            <Checkbox key={option.value} {...option} />
          ))}
        </div>
      </Labelled>
    </AriaCheckboxGroup>
  );
}
