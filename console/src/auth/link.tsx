import { Link, useLocation } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { buttonStyle } from "../ui/Button.tsx";
import { Entrance } from "./Entrance.tsx";

/** A one-time link keeps its token in the fragment, which reaches no server's log. */
export function useLinkToken(): string {
  const current = new URLSearchParams(useLocation().hash).get("token");
  // The address changes before the next page is ready, and the link must not look broken meanwhile.
  const [last, setLast] = useState(current);
  if (current && current !== last) setLast(current);
  return current ?? last ?? "";
}

export function BadLink({ hint }: { hint: string }) {
  const { t } = useTranslation();
  return (
    <Entrance title={t("setup.badLink")} lead={hint}>
      <Link to="/sign-in" className={`${buttonStyle("primary")} w-full`}>
        {t("auth.signIn")}
      </Link>
    </Entrance>
  );
}
