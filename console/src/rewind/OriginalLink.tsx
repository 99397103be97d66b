import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import { hasStatus } from "../api/attempt.ts";
import { sessionQuery } from "../api/queries.ts";

/** Leads to the Session that a fork or a replay came from, for as long as that exists. */
export function OriginalLink({ id, seq }: { id: string; seq?: number }) {
  const { t } = useTranslation();
  const { error } = useQuery(sessionQuery(id));
  if (hasStatus(error, 404)) return <span className="text-soft">{t("fork.originalGone")}</span>;
  return (
    <Link
      to="/sessions/$sessionId"
      params={{ sessionId: id }}
      search={{ message: seq?.toString() }}
      className="rounded font-medium whitespace-nowrap text-accent underline"
    >
      {t("fork.original")}
    </Link>
  );
}
