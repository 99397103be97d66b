import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { Button } from "./Button.tsx";
import { explain } from "./Notice.tsx";

export function Loading() {
  const { t } = useTranslation();
  return (
    <p role="status" className="flex flex-1 animate-late items-center justify-center gap-2 py-24 text-soft">
      <LoaderCircle className="animate-spin" />
      {t("common.loading")}
    </p>
  );
}

interface BlankProps {
  icon: LucideIcon;
  title: string;
  text: string;
  failed?: boolean;
  children?: ReactNode;
}

/** Fills a place that has nothing to show, and says what to do about it. */
export function Blank({ icon: Icon, title, text, failed, children }: BlankProps) {
  return (
    <div className="flex flex-1 flex-col items-center justify-center px-6 py-16 text-center">
      <span
        className={`grid size-12 place-items-center rounded-2xl ${failed ? "bg-bad-wash text-bad" : "bg-accent-wash text-accent"}`}
      >
        <Icon className="size-5.5" />
      </span>
      <h2 className="mt-4 text-base font-semibold wrap-anywhere">{title}</h2>
      <p className="mt-1.5 max-w-md leading-relaxed text-balance text-soft wrap-anywhere">{text}</p>
      {children && <div className="mt-5">{children}</div>}
    </div>
  );
}

export function Failure({ error, retry }: { error: unknown; retry: () => void }) {
  const { t } = useTranslation();
  const { title, detail } = explain(error, t);
  return (
    <Blank failed icon={CircleAlert} title={title} text={detail}>
      <Button onPress={() => retry()}>{t("common.retry")}</Button>
    </Blank>
  );
}
