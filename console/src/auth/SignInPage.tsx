import { useSearch } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { anonymous, body } from "../api/client.ts";
import { login } from "../api/login.ts";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Entrance } from "./Entrance.tsx";
import { Refusal } from "./fields.tsx";
import { SingleSignOn, SingleSignOnFailure } from "./SingleSignOn.tsx";
import { useEntry } from "./useEntry.ts";

export function SignInPage() {
  const { t } = useTranslation();
  const { next, sso_error } = useSearch({ from: "/sign-in" });
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const signIn = useEntry(
    () => body(anonymous.POST("/v1/auth/sign-in", { body: { email, password } })),
    next,
  );
  return (
    <Entrance
      title={t("auth.signIn")}
      lead={t("auth.signInLead")}
      footer={t(signIn.isIdle ? "auth.firstTime" : "auth.forgot")}
    >
      <Form onSubmit={signIn.mutate}>
        {signIn.isIdle && sso_error && <SingleSignOnFailure code={sso_error} />}
        {signIn.isIdle && login.hasLapsed && (
          <Notice tone="wait" title={t("auth.lapsed")}>
            {t("auth.lapsedHint")}
          </Notice>
        )}
        <Field
          label={t("auth.email")}
          invalid={t("auth.emailInvalid")}
          type="email"
          name="email"
          autoComplete="username"
          autoFocus
          isRequired
          value={email}
          onChange={setEmail}
        />
        <Field
          label={t("auth.password")}
          invalid={t("auth.passwordMissing")}
          type="password"
          name="password"
          autoComplete="current-password"
          isRequired
          value={password}
          onChange={setPassword}
        />
        <Refusal error={signIn.error} refusals={{ 401: t("auth.wrong"), 403: t("auth.ssoOnly") }} />
        <Button type="submit" tone="primary" isPending={signIn.isPending}>
          {t("auth.signIn")}
        </Button>
      </Form>
      <SingleSignOn next={next} />
    </Entrance>
  );
}
