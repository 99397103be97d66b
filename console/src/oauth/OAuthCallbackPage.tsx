import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { CircleAlert, CircleSlash } from "lucide-react";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { api, body } from "../api/client.ts";
import { Page } from "../shell/Page.tsx";
import { type Search, useSearchParams } from "../shell/search.ts";
import { Button, buttonStyle } from "../ui/Button.tsx";
import { explain } from "../ui/Notice.tsx";
import { Blank, Loading } from "../ui/States.tsx";
import { toast } from "../ui/Toast.tsx";
import { type Errand, errandOf, isFromIssuer } from "./consent.ts";

export function OAuthCallbackPage() {
  const { t } = useTranslation();
  const [search] = useSearchParams();
  return (
    <Page title={t("oauth.connect")}>
      <Outcome search={search} />
    </Page>
  );
}

function Outcome({ search: { state = "", code, iss, error, error_description } }: { search: Search }) {
  const { t } = useTranslation();
  const errand = errandOf(state);
  // Anyone can make a link to this page, so its words are shown only for a connection that this tab began.
  if (!errand)
    return (
      <Blank icon={CircleAlert} title={t("oauth.unknown")} text={t("oauth.unknownHint")}>
        <Link to="/vaults" className={buttonStyle("plain")}>
          {t("oauth.toVaults")}
        </Link>
      </Blank>
    );
  if (code && !error) return <Completion errand={errand} returned={{ state, code, iss }} />;
  if (!isFromIssuer(errand, iss))
    return (
      <Blank
        icon={CircleAlert}
        title={t("oauth.failed", { name: errand.name })}
        text={t("oauth.otherIssuer")}
      >
        <BackToVault errand={errand} />
      </Blank>
    );
  const denied = error === "access_denied";
  const cause = [error, error_description].filter(Boolean).join(": ") || t("oauth.noCode");
  return (
    <Blank
      icon={denied ? CircleSlash : CircleAlert}
      title={t(denied ? "oauth.denied" : "oauth.failed", { name: errand.name })}
      text={denied ? (error_description ?? t("oauth.deniedHint")) : cause}
    >
      <BackToVault errand={errand} />
    </Blank>
  );
}

interface CompletionProps {
  errand: Errand;
  returned: { state: string; code: string; iss?: string };
}

function Completion({ errand, returned }: CompletionProps) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { vaultId, name, key } = errand;
  const completion = useQuery({
    queryKey: ["oauth-completion", key],
    queryFn: () =>
      body(
        api.POST("/v1/vaults/{vault_id}/credentials/oauth/complete", {
          params: { path: { vault_id: vaultId } },
          headers: { "Idempotency-Key": key },
          body: returned,
        }),
      ),
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
  useEffect(() => {
    if (!completion.isSuccess) return;
    toast(t("oauth.connected", { name }));
    void navigate({ to: "/vaults/$vaultId", params: { vaultId }, replace: true });
  }, [completion.isSuccess, name, vaultId, navigate, t]);

  const { error } = completion;
  if (!error) return <Loading />;
  const spent = hasStatus(error, 404);
  return (
    <Blank
      icon={CircleAlert}
      title={t("oauth.failed", { name })}
      text={spent ? t("oauth.spent") : explain(error, t).detail}
    >
      <div className="flex flex-wrap justify-center gap-2">
        {!spent && <Button onPress={() => completion.refetch()}>{t("common.retry")}</Button>}
        <BackToVault errand={errand} />
      </div>
    </Blank>
  );
}

function BackToVault({ errand: { vaultId } }: { errand: Errand }) {
  const { t } = useTranslation();
  return (
    <Link to="/vaults/$vaultId" params={{ vaultId }} replace className={buttonStyle("primary")}>
      {t("oauth.backToVault")}
    </Link>
  );
}
