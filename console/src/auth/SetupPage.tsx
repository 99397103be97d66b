import { Link, useLocation } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { anonymous, body } from "../api/client.ts";
import { Button, buttonStyle } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Entrance } from "./Entrance.tsx";
import { useEntry } from "./useEntry.ts";

const SHORTEST_PASSWORD = 10;

export function SetupPage() {
  const { t } = useTranslation();
  const token = new URLSearchParams(useLocation().hash).get("token") ?? "";
  const [name, setName] = useState("");
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const [tried, setTried] = useState<string>();
  const setUp = useEntry(() => {
    setTried(token);
    const display_name = name.trim() || undefined;
    return body(anonymous.POST("/v1/auth/setup", { body: { token, email, password, display_name } }));
  }, "/sessions/new");

  if (!token || (token === tried && hasStatus(setUp.error, 401))) {
    return (
      <Entrance title={t("setup.badLink")} lead={t("setup.badLinkHint")}>
        <Link to="/sign-in" className={`${buttonStyle("primary")} w-full`}>
          {t("auth.signIn")}
        </Link>
      </Entrance>
    );
  }
  const passwordRule = t("setup.passwordRule", { length: SHORTEST_PASSWORD });
  return (
    <Entrance title={t("setup.title")} lead={t("setup.lead")}>
      <Form onSubmit={setUp.mutate}>
        <Field
          label={t("setup.name")}
          hint={t("setup.nameHint")}
          name="name"
          autoComplete="name"
          autoFocus
          maxLength={200}
          value={name}
          onChange={setName}
        />
        <Field
          label={t("auth.email")}
          invalid={t("auth.emailInvalid")}
          type="email"
          name="email"
          autoComplete="username"
          isRequired
          value={email}
          onChange={setEmail}
        />
        <Field
          label={t("auth.password")}
          hint={passwordRule}
          invalid={passwordRule}
          type="password"
          name="password"
          autoComplete="new-password"
          isRequired
          minLength={SHORTEST_PASSWORD}
          value={password}
          onChange={setPassword}
        />
        <ErrorNotice error={token === tried && setUp.error} />
        <Button type="submit" tone="primary" isPending={setUp.isPending}>
          {t("setup.create")}
        </Button>
      </Form>
    </Entrance>
  );
}
