import { useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { signInMethodsQuery } from "../api/queries.ts";
import { stringifySearch } from "../shell/search.ts";
import { buttonStyle } from "../ui/Button.tsx";
import { Notice } from "../ui/Notice.tsx";

const FAILURES = ["not_invited", "email_unverified", "subject_changed", "expired", "denied"] as const;

/** The way in through the company's identity provider, if the server has one. */
export function SingleSignOn({ next }: { next?: string }) {
  const { t } = useTranslation();
  const sso = useQuery(signInMethodsQuery).data?.sso;
  if (!sso) return null;
  return (
    <>
      <p className="my-5 flex items-center gap-3 text-xs text-soft before:flex-1 before:border-t before:border-line after:flex-1 after:border-t after:border-line">
        {t("sso.or")}
      </p>
      <a
        href={`/v1/auth/sso${stringifySearch({ return_to: next })}`}
        className={`${buttonStyle("plain")} w-full`}
      >
        <span className="truncate">{t("sso.signIn", { name: sso.name ?? "SSO" })}</span>
      </a>
    </>
  );
}

export function SingleSignOnFailure({ code }: { code: string }) {
  const { t } = useTranslation();
  return (
    <Notice tone="bad" role="alert" title={t("sso.failed")}>
      {t(`sso.${FAILURES.find((known) => known === code) ?? "upstream_failed"}`)}
    </Notice>
  );
}
