import { useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { signInMethodsQuery } from "../api/queries.ts";
import { Page } from "../shell/Page.tsx";
import { useMe } from "../shell/workspace.ts";
import { Badge } from "../ui/Badge.tsx";
import { Section } from "../ui/Section.tsx";
import { NameForm } from "./NameForm.tsx";

export function OrganizationPage() {
  const { t } = useTranslation();
  const { organization } = useMe();
  const methods = useQuery(signInMethodsQuery).data;
  return (
    <Page title={t("nav.organization")} lead={t("organization.lead")}>
      <NameForm
        name={organization.name}
        hint={t("organization.nameHint")}
        rename={(name) => api.PATCH("/v1/organization", { body: { name } })}
        refresh={[["me"]]}
      />
      {methods && (
        <div className="mt-10">
          <Section
            title={t("organization.sso")}
            lead={t(methods.sso ? "organization.ssoOnHint" : "organization.ssoOffHint")}
          >
            <Badge tone={methods.sso ? "good" : "plain"}>
              {t(methods.sso ? "organization.ssoOn" : "organization.ssoOff")}
            </Badge>
          </Section>
        </div>
      )}
    </Page>
  );
}
