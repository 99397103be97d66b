import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { NewPasswordField, Refusal, Username } from "../auth/fields.tsx";
import { Page } from "../shell/Page.tsx";
import { useMe } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { Section } from "../ui/Section.tsx";
import { NameForm } from "./NameForm.tsx";

export function AccountPage() {
  const { t } = useTranslation();
  const { user, has_password } = useMe();
  return (
    <Page title={t("shell.account")} lead={t("account.lead", { email: user.primary_email })}>
      <NameForm
        name={user.display_name ?? ""}
        hint={t("setup.nameHint")}
        optional
        rename={(name) => api.PATCH("/v1/me", { body: { display_name: name || null } })}
        refresh={[["me"], ["members"]]}
      />
      <div className="mt-10 max-w-md">
        <Section
          title={t("auth.password")}
          lead={t(has_password ? "account.passwordLead" : "account.noPassword")}
        >
          {has_password && <PasswordForm email={user.primary_email ?? ""} />}
        </Section>
      </div>
    </Page>
  );
}

function PasswordForm({ email }: { email: string }) {
  const { t } = useTranslation();
  const [current, setCurrent] = useState("");
  const [next, setNext] = useState("");
  const change = useAction({
    run: () => api.PUT("/v1/me/password", { body: { current_password: current, new_password: next } }),
    done: t("account.changed"),
    onSuccess: () => {
      setCurrent("");
      setNext("");
    },
  });
  return (
    <Form onSubmit={change.mutate}>
      <Username email={email} />
      <Field
        label={t("account.current")}
        invalid={t("auth.passwordMissing")}
        type="password"
        autoComplete="current-password"
        isRequired
        maxLength={1024}
        value={current}
        onChange={setCurrent}
      />
      <NewPasswordField label={t("account.new")} value={next} onChange={setNext} />
      <Refusal error={change.error} refusals={{ 400: t("account.wrong") }} />
      <Button type="submit" isPending={change.isPending} className="self-start">
        {t("account.change")}
      </Button>
    </Form>
  );
}
