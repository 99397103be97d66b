import i18next, { type TFunction } from "i18next";
import { CircleAlert, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { ApiError, Unreachable } from "../api/attempt.ts";
import { inJapanese } from "../i18n/refusals.ts";

interface Props {
  tone: "bad" | "wait";
  title: string;
  role?: "alert";
  children?: ReactNode;
}

export function Notice({ tone, title, role, children }: Props) {
  const [Icon, fill, ink] =
    tone === "bad" ? [CircleAlert, "bg-bad-wash", "text-bad"] : [TriangleAlert, "bg-wait-wash", "text-wait"];
  return (
    <div role={role} className={`flex gap-2.5 rounded-xl px-3.5 py-3 ${fill}`}>
      <Icon className={`mt-0.5 ${ink}`} />
      <div className="min-w-0">
        <p className={`font-medium ${ink}`}>{title}</p>
        {children && <p className="mt-0.5 whitespace-pre-wrap wrap-anywhere">{children}</p>}
      </div>
    </div>
  );
}

/** A heading in the reader's language, and the server's account of the cause. */
export function explain(error: unknown, t: TFunction): { title: string; detail: string } {
  if (error instanceof Unreachable)
    return { title: t("error.unreachable"), detail: t("error.unreachableHint") };
  const detail = error instanceof Error ? error.message : String(error);
  if (!(error instanceof ApiError)) return { title: t("error.unexpected"), detail };
  const title = t(error.status >= 500 ? "error.server" : "error.refused");
  if (i18next.language !== "ja") return { title, detail };
  return { title, detail: inJapanese(detail) };
}

interface ErrorProps {
  error: unknown;
  title?: string;
  /** What a refusal means here, by its status, in place of the server's English. */
  refusals?: Record<number, string>;
}

export function ErrorNotice({ error, title, refusals }: ErrorProps) {
  const { t } = useTranslation();
  if (!error) return null;
  const refusal = error instanceof ApiError && refusals?.[error.status];
  if (refusal) return <Notice tone="bad" role="alert" title={refusal} />;
  const cause = explain(error, t);
  return (
    <Notice tone="bad" role="alert" title={title ?? cause.title}>
      {cause.detail}
    </Notice>
  );
}
