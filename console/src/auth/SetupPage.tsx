import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { anonymous, body } from "../api/client.ts";
import { Button } from "../ui/Button.tsx";
import { Field, Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Entrance } from "./Entrance.tsx";
import { NewPasswordField, OwnNameField } from "./fields.tsx";
import { BadLink, useLinkToken } from "./link.tsx";
import { useEntry } from "./useEntry.ts";

export function SetupPage() {
  const { t } = useTranslation();
  const token = useLinkToken();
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
    return <BadLink hint={t("setup.badLinkHint")} />;
  }
  return (
    <Entrance title={t("setup.title")} lead={t("setup.lead")}>
      <Form onSubmit={setUp.mutate}>
        <OwnNameField value={name} onChange={setName} />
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
        <NewPasswordField label={t("auth.password")} value={password} onChange={setPassword} />
        <ErrorNotice error={token === tried && setUp.error} />
        <Button type="submit" tone="primary" isPending={setUp.isPending}>
          {t("setup.create")}
        </Button>
      </Form>
    </Entrance>
  );
}
