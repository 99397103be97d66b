import { Link } from "@tanstack/react-router";
import { Lock, Users } from "lucide-react";
import { useTranslation } from "react-i18next";
import { buttonStyle } from "../ui/Button.tsx";
import { Blank } from "../ui/States.tsx";
import { useTitle } from "../ui/useTitle.ts";
import { TopBar } from "./Page.tsx";
import { useIsOrganizationAdmin } from "./workspace.ts";

export function NoWorkspace() {
  const { t } = useTranslation();
  const isAdmin = useIsOrganizationAdmin();
  useTitle(t("shell.noWorkspace"));
  return (
    <>
      <TopBar />
      <Blank
        icon={Users}
        title={t("shell.noWorkspace")}
        text={t(isAdmin ? "shell.noWorkspaceAdminHint" : "shell.noWorkspaceHint")}
      >
        <Link to={isAdmin ? "/settings/workspaces" : "/settings/members"} className={buttonStyle("plain")}>
          {t(isAdmin ? "shell.manageWorkspaces" : "shell.findAdmins")}
        </Link>
      </Blank>
    </>
  );
}

export function AdminsOnly() {
  const { t } = useTranslation();
  useTitle(t("shell.adminsOnly"));
  return (
    <>
      <TopBar />
      <Blank icon={Lock} title={t("shell.adminsOnly")} text={t("shell.adminsOnlyHint")}>
        <Link to="/settings/members" className={buttonStyle("plain")}>
          {t("shell.findAdmins")}
        </Link>
      </Blank>
    </>
  );
}

export function NotForOperators() {
  const { t } = useTranslation();
  useTitle(t("shell.notForOperators"));
  return (
    <>
      <TopBar />
      <Blank icon={Lock} title={t("shell.notForOperators")} text={t("shell.notForOperatorsHint")}>
        <Link to="/sessions" className={buttonStyle("plain")}>
          {t("sessions.back")}
        </Link>
      </Blank>
    </>
  );
}
