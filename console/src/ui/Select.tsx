import { Check, ChevronDown } from "lucide-react";
import {
  Select as AriaSelect,
  Button,
  ListBox,
  ListBoxItem,
  Popover,
  SelectValue,
} from "react-aria-components";
import { useTranslation } from "react-i18next";
import { BOX, FIELD, Labelled, type Wording } from "./Form.tsx";

export interface Option<Value> {
  value: Value;
  label: string;
  hint?: string;
  isDisabled?: boolean;
}

interface Props<Value> extends Wording {
  options: readonly Option<Value>[];
  value: Value | null | undefined;
  onChange: (value: Value) => void;
  isRequired?: boolean;
  isDisabled?: boolean;
  className?: string;
}

export function Select<Value extends string>(props: Props<Value>) {
  const { t } = useTranslation();
  const { options, value, onChange, isRequired, isDisabled, className = "", ...wording } = props;
  return (
    <AriaSelect
      value={value ?? null}
      onChange={(key) => onChange(key as Value)}
      placeholder={t("common.choose")}
      // Or a press would do nothing while the options are being fetched.
      allowsEmptyCollection
      isRequired={isRequired}
      isDisabled={isDisabled}
      className={`${FIELD} ${className}`}
    >
      <Labelled invalid={t("common.chooseOne")} {...wording}>
        <Button
          className={`${BOX} flex h-10 items-center justify-between gap-2 text-left pointer-coarse:h-11`}
        >
          <SelectValue className="truncate data-placeholder:text-soft">
            {({ selectedText, defaultChildren }) => selectedText || defaultChildren}
          </SelectValue>
          <ChevronDown className="text-soft" />
        </Button>
      </Labelled>
      <Popover className="max-w-[min(24rem,90vw)] min-w-(--trigger-width) animate-appear overflow-y-auto rounded-xl border bg-card p-1.5 shadow-lg">
        <ListBox
          className="outline-none"
          renderEmptyState={() => <p className="px-2.5 py-2 text-soft">{t("common.noOptions")}</p>}
        >
          {options.map(({ value, label, hint, isDisabled }) => (
            <ListBoxItem
              key={value}
              id={value}
              textValue={label}
              isDisabled={isDisabled}
              className="group flex cursor-pointer gap-2.5 rounded-lg px-2.5 py-2 outline-none data-disabled:opacity-40 data-focused:bg-wash pointer-coarse:py-3"
            >
              <Check className="invisible mt-0.5 text-accent group-data-selected:visible" />
              <span className="min-w-0 wrap-anywhere">
                {label}
                {hint && <span className="block text-xs text-soft">{hint}</span>}
              </span>
            </ListBoxItem>
          ))}
        </ListBox>
      </Popover>
    </AriaSelect>
  );
}
