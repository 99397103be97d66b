import { Building2, Cloud, Cpu, Laptop, Server } from "lucide-react";
import { useState } from "react";
import { Label, Radio, RadioGroup } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { ConnectForm } from "./ConnectForm.tsx";
import { LocalModel } from "./LocalModel.tsx";
import { presetOf } from "./presets.ts";
import type { Provider } from "./queries.ts";

const KINDS = [
  ["anthropic", Cloud],
  ["openai", Cloud],
  ["gemini", Cloud],
  ["azure", Building2],
  ["bedrock", Building2],
  ["vertex", Building2],
  ["openRouter", Cloud],
  ["ollama", Laptop],
  ["lmStudio", Laptop],
  ["embedded", Cpu],
  ["other", Server],
] as const;
type Kind = (typeof KINDS)[number][0];

interface Props {
  onAdded: (provider: Provider) => unknown;
}

export function NewProviderDialog({ onAdded, onClose }: Partial<Props> & { onClose: () => void }) {
  const { t } = useTranslation();
  const added = (provider: Provider) => {
    onAdded?.(provider);
    onClose();
  };
  return (
    // React lets events out of a portal, and the dialog may have been opened from another form.
    <div className="contents" onSubmit={(event) => event.stopPropagation()}>
      <Dialog title={t("providers.add")} wide onClose={onClose}>
        <NewProvider onAdded={added} />
        <Button className="sm:self-end" onPress={onClose}>
          {t("providers.close")}
        </Button>
      </Dialog>
    </div>
  );
}

export function NewProvider({ onAdded }: Props) {
  const { t } = useTranslation();
  const [kind, setKind] = useState<Kind>("anthropic");
  return (
    <div className="@container flex flex-col gap-5">
      <RadioGroup value={kind} onChange={(value) => setKind(value as Kind)}>
        <Label className="sr-only">{t("providers.provider")}</Label>
        <div className="grid grid-cols-2 gap-2 @xl:grid-cols-3">
          {KINDS.map(([each, Icon]) => (
            <Radio
              key={each}
              value={each}
              className="group relative cursor-pointer rounded-xl border border-edge bg-card px-3 py-2 outline-accent hover:bg-side data-focus-visible:outline-2 data-selected:border-accent data-selected:bg-accent-wash"
            >
              <span className="flex items-center gap-2 font-medium">
                <Icon className="text-soft group-data-selected:text-accent" />
                {each === "embedded" || each === "other" ? t(`providers.${each}`) : presetOf(each).name}
              </span>
              <span className="mt-0.5 block text-xs text-soft">{t(`providerKind.${each}`)}</span>
            </Radio>
          ))}
        </div>
      </RadioGroup>
      {/* The key remounts the form, so that one provider's key is never sent to another. */}
      {kind === "embedded" ? (
        <LocalModel onReady={onAdded} />
      ) : (
        <ConnectForm key={kind} id={kind} onAdded={onAdded} />
      )}
    </div>
  );
}
