import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { CheckboxGroup } from "../ui/Checkbox.tsx";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { SecretDialog } from "../ui/Secret.tsx";
import { Select } from "../ui/Select.tsx";
import { period, SECONDS } from "./Expiry.tsx";
import { PERMISSIONS, PRESETS } from "./permissions.ts";

export function NewKeyDialog({ onClose }: { onClose: () => void }) {
  const { t, i18n } = useTranslation();
  const workspace = useWorkspace();
  const [label, setLabel] = useState("");
  const [permissions, setPermissions] = useState(PRESETS.forSessions);
  const [seconds, setSeconds] = useState(String(90 * SECONDS.day));
  // Fixed, so that trying again after a lost answer sends the same request.
  const [openedAt] = useState(Date.now);
  const create = useAction({
    run: (_, once) => {
      const expires_at =
        seconds === "never" ? null : new Date(openedAt + Number(seconds) * 1000).toISOString();
      const key = { label: label.trim(), permissions, expires_at };
      return body(
        api.POST("/v1/api-keys", { body: key, headers: { ...inWorkspace(workspace.id), ...once(key) } }),
      );
    },
    refresh: [["api-keys"]],
  });
  if (create.data) {
    return (
      <SecretDialog
        title={t("keys.made")}
        text={t("keys.madeHint")}
        label={t("keys.secret")}
        secret={"secret" in create.data ? create.data.secret : null}
        onClose={onClose}
      />
    );
  }
  const periods = [7, 30, 90, 365].map((days) => period(days, "day", i18n.language));
  return (
    <FormDialog wide title={t("keys.new")} confirm={t("common.create")} action={create} onClose={onClose}>
      <div className="grid gap-5 sm:grid-cols-[2fr_1fr]">
        <Field
          label={t("keys.label")}
          hint={t("keys.labelHint")}
          invalid={t("common.required")}
          autoComplete="off"
          autoFocus
          isRequired
          maxLength={200}
          value={label}
          onChange={setLabel}
        />
        <Select
          label={t("tokens.lifetime")}
          options={[...periods, { value: "never", label: t("keys.never") }]}
          value={seconds}
          onChange={setSeconds}
        />
      </div>
      <CheckboxGroup
        label={t("keys.permissions")}
        hint={t("keys.permissionsHint")}
        options={PERMISSIONS.map((value) => ({ value, label: value }))}
        value={permissions}
        onChange={setPermissions}
        isRequired
        twoColumns
      />
      <div className="-mt-2 flex flex-wrap gap-2">
        {(["forSessions", "readOnly", "all"] as const).map((preset) => (
          <Button key={preset} className="text-xs" onPress={() => setPermissions(PRESETS[preset])}>
            {t(`keys.${preset}`)}
          </Button>
        ))}
      </div>
    </FormDialog>
  );
}
