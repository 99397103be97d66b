import { Cloud, Cpu, Laptop, Server } from "lucide-react";
import { useState } from "react";
import { Label, Radio, RadioGroup } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Select } from "../ui/Select.tsx";
import { BaseUrlField, KeyField } from "./fields.tsx";
import { LocalModel } from "./LocalModel.tsx";
import { ProblemNotice } from "./ProblemNotice.tsx";
import { baseOf, FORMATS, NO_KEY, type PresetId, presetOf } from "./presets.ts";
import type { Format, Provider } from "./queries.ts";
import { useTestedSave } from "./useTestedSave.ts";

const KINDS = [
  ["anthropic", Cloud],
  ["openai", Cloud],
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
              className="group relative cursor-pointer rounded-xl border border-edge bg-card p-3 outline-accent hover:bg-side data-focus-visible:outline-2 data-selected:border-accent data-selected:bg-accent-wash"
            >
              <span className="flex items-center gap-2 font-medium">
                <Icon className="text-soft group-data-selected:text-accent" />
                {each === "embedded" || each === "other" ? t(`providers.${each}`) : presetOf(each).name}
              </span>
              <span className="mt-1 block text-xs text-soft">{t(`providerKind.${each}`)}</span>
            </Radio>
          ))}
        </div>
      </RadioGroup>
      {/* The key remounts the form, so that one provider's key is never sent to another. */}
      {kind === "embedded" ? (
        <LocalModel onReady={onAdded} />
      ) : (
        <Connect key={kind} id={kind} onAdded={onAdded} />
      )}
    </div>
  );
}

function Connect({ id, onAdded }: Props & { id: PresetId }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const preset = presetOf(id);
  const [url, setUrl] = useState(preset.baseUrl);
  const [format, setFormat] = useState(preset.format);
  const [key, setKey] = useState("");
  const trial = { format, base_url: baseOf(url), api_key: key.trim() || NO_KEY };
  const connect = useTestedSave({
    trial,
    save: (once) => {
      const display_name = preset.name || new URL(trial.base_url).host;
      const provider = { ...trial, display_name, description: "" };
      const headers = { ...inWorkspace(workspace.id), ...once(provider) };
      return body(api.POST("/v1/model-providers", { body: provider, headers }));
    },
    onSaved: onAdded,
  });
  return (
    <Form onSubmit={() => connect.isPending || connect.mutate()}>
      {preset.keysAt ? (
        <KeyField
          isRequired
          hint={t("providers.keyFrom", { site: preset.keysAt })}
          value={key}
          onChange={setKey}
        />
      ) : (
        <>
          <BaseUrlField
            hint={t(id === "ollama" || id === "lmStudio" ? `providers.${id}Hint` : "providers.otherHint")}
            value={url}
            onChange={setUrl}
          />
          {id === "other" && (
            <Select
              label={t("providers.format")}
              options={Object.entries(FORMATS).map(([value, label]) => ({ value: value as Format, label }))}
              value={format}
              onChange={setFormat}
            />
          )}
          <KeyField value={key} onChange={setKey} />
        </>
      )}
      <ProblemNotice
        problem={connect.problem}
        isKeyless={connect.isKeyless}
        onSaveAnyway={connect.saveAnyway}
      />
      <ErrorNotice error={connect.error} />
      <Button type="submit" tone="primary" isPending={connect.isPending} className="sm:self-start">
        {t("providers.connect")}
      </Button>
    </Form>
  );
}
