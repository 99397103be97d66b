import { useSearch } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { anonymous, body } from "../api/client.ts";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Entrance } from "./Entrance.tsx";
import { useEntry } from "./useEntry.ts";

export function SignInPage() {
  const { t } = useTranslation();
  const { next } = useSearch({ from: "/sign-in" });
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const signIn = useEntry(
    () => body(anonymous.POST("/v1/auth/sign-in", { body: { email, password } })),
    next,
  );
  return (
    <Entrance title={t("auth.signIn")} lead={t("auth.signInLead")} footer={t("auth.firstTime")}>
      <Form onSubmit={signIn.mutate}>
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
        <Refusal error={signIn.error} />
        <Button type="submit" tone="primary" isPending={signIn.isPending}>
          {t("auth.signIn")}
        </Button>
      </Form>
    </Entrance>
  );
}

function Refusal({ error }: { error: unknown }) {
  const { t } = useTranslation();
  if (hasStatus(error, 401)) return <Notice tone="bad" role="alert" title={t("auth.wrong")} />;
  if (hasStatus(error, 429)) {
    return <Notice tone="bad" role="alert" title={t("auth.tooMany", { seconds: error.retryAfter ?? 60 })} />;
  }
  return <ErrorNotice error={error} />;
}
