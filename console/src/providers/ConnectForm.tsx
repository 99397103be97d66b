import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Checkbox } from "../ui/Checkbox.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Select } from "../ui/Select.tsx";
import { headerRows } from "../vaults/SecretFields.tsx";
import { CredentialFields } from "./CredentialFields.tsx";
import { accessOf, type Credentials, credentialsFrom, METHODS, serviceAccountIn } from "./credentials.ts";
import { BaseUrlField, ExtraHeaders, headersOf, PAIR } from "./fields.tsx";
import { ProblemNotice } from "./ProblemNotice.tsx";
import { baseOf, bedrockUrl, FORMATS, formatIn, type PresetId, presetOf, vertexUrl } from "./presets.ts";
import type { Format, Provider } from "./queries.ts";
import { useTestedSave } from "./useTestedSave.ts";

/** Asks for what one preset needs, and adds the provider. */
export function ConnectForm({ id, onAdded }: { id: PresetId; onAdded: (provider: Provider) => unknown }) {
  const { t } = useTranslation();
  const workspace = useWorkspace();
  const preset = presetOf(id);
  const { cloud } = preset;
  const [format, setFormat] = useState(preset.format);
  const [region, setRegion] = useState(id === "vertex" ? "global" : "");
  const [project, setProject] = useState("");
  // Undefined while the address follows from the preset and the region.
  const [url, setUrl] = useState(preset.keysAt || isRegional(id) ? undefined : preset.baseUrl);
  const [credentials, setCredentials] = useState(
    credentialsFrom({ type: cloud ? METHODS[cloud][0] : "api_key" }),
  );
  const [headers, setHeaders] = useState(headerRows([]));

  const usualUrl =
    id === "bedrock"
      ? bedrockUrl(region.trim())
      : id === "vertex"
        ? vertexUrl(project.trim(), region.trim())
        : preset.baseUrl;
  const trial = {
    format,
    base_url: baseOf(url ?? usualUrl),
    cloud,
    // A gateway's host does not name the region that a request is signed for.
    ...accessOf(id === "bedrock" && url !== undefined ? { ...credentials, region } : credentials),
    headers: headers.length > 0 ? headersOf(headers) : undefined,
  };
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
  const hasAnyFormat = id === "azure" || id === "other";
  const changeUrl = (typed: string) => {
    setUrl(typed);
    if (hasAnyFormat) setFormat(formatIn(typed) ?? format);
  };
  const changeCredentials = (typed: Credentials) => {
    setCredentials(typed);
    if (!project) setProject(serviceAccountIn(typed.service_account)?.project_id ?? "");
  };
  const place = { isRequired: true, autoComplete: "off", spellCheck: "false", maxLength: 100 };

  return (
    <Form onSubmit={() => connect.isPending || connect.mutate()}>
      {isRegional(id) && (
        <div className={PAIR}>
          <Select<Format>
            label={t("providers.models")}
            options={[
              { value: "anthropic", label: "Claude" },
              { value: "openai_chat", label: t(`providers.${id}Others`) },
            ]}
            value={format}
            onChange={setFormat}
          />
          {(id === "bedrock" || url === undefined) && (
            <Field
              {...place}
              label={t("providerAuth.region")}
              invalid={t(`providers.${id}Region`)}
              placeholder={id === "bedrock" ? "us-east-1" : "global"}
              pattern={
                id === "bedrock" ? "\\s*[a-z]+(-[a-z]+)+-[0-9]+\\s*" : "\\s*[a-z]+(-[a-z]+[0-9]+)?\\s*"
              }
              value={region}
              onChange={setRegion}
            />
          )}
        </div>
      )}
      {!isRegional(id) && url !== undefined && (
        <BaseUrlField
          hint={t(
            id === "ollama" || id === "lmStudio" || id === "azure"
              ? `providers.${id}Hint`
              : "providers.otherHint",
          )}
          {...(id === "azure" && { placeholder: "https://my-resource.openai.azure.com" })}
          value={url}
          onChange={changeUrl}
        />
      )}
      {hasAnyFormat && (
        <Select
          label={t("providers.format")}
          hint={id === "azure" ? t("providers.azureFormatHint") : undefined}
          options={Object.entries(FORMATS).map(([value, label]) => ({ value: value as Format, label }))}
          value={format}
          onChange={setFormat}
        />
      )}
      <CredentialFields
        cloud={cloud}
        isKeyRequired={Boolean(cloud || preset.keysAt)}
        keyHint={preset.keysAt && t("providers.keyFrom", { site: preset.keysAt })}
        value={credentials}
        onChange={changeCredentials}
      />
      {id === "vertex" && url === undefined && (
        <Field
          {...place}
          label={t("providers.project")}
          invalid={t("providers.projectInvalid")}
          pattern="\s*[a-z0-9][a-z0-9.:\-]*\s*"
          value={project}
          onChange={setProject}
        />
      )}
      {isRegional(id) && (
        <Checkbox
          label={t("providers.ownUrl")}
          isSelected={url !== undefined}
          onChange={(on) => setUrl(on ? usualUrl : undefined)}
        />
      )}
      {isRegional(id) && url !== undefined && (
        <BaseUrlField hint={t(`providers.${id}UrlHint`)} value={url} onChange={setUrl} />
      )}
      <ExtraHeaders isAnthropic={format === "anthropic" && !cloud} value={headers} onChange={setHeaders} />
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

const isRegional = (id: PresetId) => id === "bedrock" || id === "vertex";
