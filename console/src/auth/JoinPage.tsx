import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { anonymous, body } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { Button } from "../ui/Button.tsx";
import { Form } from "../ui/Form.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Failure, Loading } from "../ui/States.tsx";
import { Entrance } from "./Entrance.tsx";
import { NewPasswordField, OwnNameField, Username } from "./fields.tsx";
import { BadLink, useLinkToken } from "./link.tsx";
import { SingleSignOn } from "./SingleSignOn.tsx";
import { useEntry } from "./useEntry.ts";

export function JoinPage() {
  const { t } = useTranslation();
  const token = useLinkToken();
  const { data, error, refetch } = useQuery({
    queryKey: ["invitation", token],
    queryFn: () => body(anonymous.POST("/v1/auth/invitation", { body: { token } })),
    staleTime: Number.POSITIVE_INFINITY,
  });
  if (hasStatus(error, 400, 401)) return <BadLink hint={t("join.badLinkHint")} />;
  if (!data) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  return <Acceptance key={token} token={token} invitation={data} />;
}

function Acceptance({ token, invitation }: { token: string; invitation: Schemas["InvitationPreview"] }) {
  const { t } = useTranslation();
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const join = useEntry(() => {
    const display_name = name.trim() || undefined;
    return body(anonymous.POST("/v1/auth/join", { body: { token, password, display_name } }));
  });
  if (hasStatus(join.error, 401)) return <BadLink hint={t("join.badLinkHint")} />;
  const { email, organization_name } = invitation;
  return (
    <Entrance
      title={t("join.title", { name: organization_name || "Roost" })}
      lead={t("join.lead", { email })}
    >
      <Form onSubmit={join.mutate}>
        <OwnNameField value={name} onChange={setName} />
        <Username email={email} />
        <NewPasswordField label={t("auth.password")} value={password} onChange={setPassword} />
        <ErrorNotice error={join.error} />
        <Button type="submit" tone="primary" isPending={join.isPending}>
          {t("join.join")}
        </Button>
      </Form>
      <SingleSignOn />
    </Entrance>
  );
}
