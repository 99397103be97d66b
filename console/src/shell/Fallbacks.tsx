import { Link } from "@tanstack/react-router";
import { Compass } from "lucide-react";
import { useTranslation } from "react-i18next";
import { buttonStyle } from "../ui/Button.tsx";
import { Blank, Failure } from "../ui/States.tsx";
import { useTitle } from "../ui/useTitle.ts";
import { TopBar } from "./Page.tsx";

export function Missing({ title, text }: { title: string; text: string }) {
  const { t } = useTranslation();
  useTitle(title);
  return (
    <Blank icon={Compass} title={title} text={text}>
      <Link to="/sessions" className={buttonStyle("plain")}>
        {t("sessions.back")}
      </Link>
    </Blank>
  );
}

export function MissingPage() {
  const { t } = useTranslation();
  return (
    <>
      <TopBar />
      <Missing title={t("error.noPage")} text={t("error.noPageHint")} />
    </>
  );
}

// Reloading also mends the commonest cause: an upgrade has replaced the files that this page asks for.
export function BrokenPage({ error }: { error: unknown }) {
  return <Failure error={error} retry={() => location.reload()} />;
}
