import { Check, ChevronDown, LoaderCircle } from "lucide-react";
import { Button as AriaButton, ComboBox, Input, ListBox, ListBoxItem, Popover } from "react-aria-components";
import { useTranslation } from "react-i18next";
import type { Schemas } from "../api/types.ts";
import { BOX, FIELD, Labelled } from "../ui/Form.tsx";
import { cloudOf } from "./credentials.ts";
import type { Provider } from "./queries.ts";

export type Offered = Schemas["OfferedModel"];

/** A cloud has no list, so its hint says what to type. */
export function emptyListHint(provider: Provider) {
  const cloud = provider.type === "byok" && cloudOf(provider);
  return cloud ? (`providers.${cloud}Model` as const) : "providers.noModels";
}

interface Props {
  offered: Offered[];
  isLoading?: boolean;
  isDisabled?: boolean;
  hint: string;
  error?: string;
  value: string;
  onChange: (model: string) => void;
}

export function ModelField({ offered, isLoading, isDisabled, hint, error, value, onChange }: Props) {
  const { t, i18n } = useTranslation();
  return (
    <ComboBox
      allowsCustomValue
      isRequired
      isDisabled={isDisabled}
      isInvalid={error ? true : undefined}
      inputValue={value}
      onInputChange={(typed) => typed !== value && onChange(typed)}
      className={FIELD}
    >
      <Labelled label={t("providers.model")} hint={hint} invalid={error ?? t("providers.modelMissing")}>
        <div className="relative">
          <Input maxLength={256} spellCheck={false} className={`${BOX} h-10 pr-10 pointer-coarse:h-11`} />
          <AriaButton className="absolute inset-y-0 right-0 grid w-10 place-items-center text-soft">
            {isLoading ? <LoaderCircle className="animate-spin" /> : <ChevronDown />}
          </AriaButton>
        </div>
      </Labelled>
      <Popover className="w-(--trigger-width) animate-appear overflow-y-auto rounded-xl border bg-card p-1.5 shadow-lg">
        <ListBox className="max-h-72 overflow-y-auto outline-none">
          {offered.map(({ model, display_name, context_window }) => (
            <ListBoxItem
              key={model}
              id={model}
              textValue={model}
              className="flex cursor-pointer gap-2.5 rounded-lg px-2.5 py-2 outline-none data-focused:bg-wash pointer-coarse:py-3"
            >
              <Check className={`mt-0.5 text-accent ${model === value ? "" : "invisible"}`} />
              <span className="min-w-0 flex-1 wrap-anywhere">
                {model}
                {display_name !== model && <span className="block text-xs text-soft">{display_name}</span>}
              </span>
              {context_window && (
                <span className="mt-0.5 text-xs text-soft tabular-nums">
                  {t("providers.tokens", { tokens: context_window.toLocaleString(i18n.language) })}
                </span>
              )}
            </ListBoxItem>
          ))}
        </ListBox>
      </Popover>
    </ComboBox>
  );
}
