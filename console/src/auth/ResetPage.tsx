import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { anonymous, body } from "../api/client.ts";
import { Button } from "../ui/Button.tsx";
import { Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Entrance } from "./Entrance.tsx";
import { NewPasswordField } from "./fields.tsx";
import { BadLink, useLinkToken } from "./link.tsx";
import { useEntry } from "./useEntry.ts";

export function ResetPage() {
  const token = useLinkToken();
  // A new link pasted over an old one changes only the fragment, so nothing else starts the page afresh.
  return <Reset key={token} token={token} />;
}

function Reset({ token }: { token: string }) {
  const { t } = useTranslation();
  const [password, setPassword] = useState("");
  const reset = useEntry(() => body(anonymous.POST("/v1/auth/reset", { body: { token, password } })));
  if (!token || hasStatus(reset.error, 401)) return <BadLink hint={t("reset.badLinkHint")} />;
  return (
    <Entrance title={t("reset.title")} lead={t("reset.lead")}>
      <Form onSubmit={reset.mutate}>
        <NewPasswordField label={t("account.new")} autoFocus value={password} onChange={setPassword} />
        <ErrorNotice error={reset.error} />
        <Button type="submit" tone="primary" isPending={reset.isPending}>
          {t("reset.save")}
        </Button>
      </Form>
    </Entrance>
  );
}
