import {
  ArrowLeft,
  Building2,
  CircleUser,
  Coins,
  Globe,
  KeyRound,
  LayoutGrid,
  Plug,
  ScrollText,
  SlidersHorizontal,
  Users,
} from "lucide-react";
import { type ReactNode, use } from "react";
import { useTranslation } from "react-i18next";
import { NAV_HEADING, NavLink } from "./NavLink.tsx";
import { useIsOrganizationAdmin, WorkspaceContext } from "./workspace.ts";

export function SettingsNav() {
  const { t } = useTranslation();
  const { workspace } = use(WorkspaceContext);
  const isAdmin = useIsOrganizationAdmin();
  return (
    <>
      <NavLink to="/sessions" icon={ArrowLeft}>
        {t("sessions.back")}
      </NavLink>
      {workspace && (
        <Group title={t("nav.workspace")}>
          <NavLink to="/settings/workspace" icon={SlidersHorizontal}>
            {t("nav.general")}
          </NavLink>
          <NavLink to="/settings/api-keys" icon={KeyRound}>
            {t("nav.apiKeys")}
          </NavLink>
          <NavLink to="/settings/origins" icon={Globe}>
            {t("nav.origins")}
          </NavLink>
          <NavLink to="/settings/oauth-clients" icon={Plug}>
            {t("nav.oauthClients")}
          </NavLink>
        </Group>
      )}
      <Group title={t("nav.organization")}>
        {isAdmin && (
          <NavLink to="/settings/organization" icon={Building2}>
            {t("nav.general")}
          </NavLink>
        )}
        <NavLink to="/settings/members" icon={Users}>
          {t("nav.members")}
        </NavLink>
        {isAdmin && (
          <>
            <NavLink to="/settings/workspaces" icon={LayoutGrid}>
              {t("nav.workspaces")}
            </NavLink>
            <NavLink to="/settings/rates" icon={Coins}>
              {t("nav.rates")}
            </NavLink>
            <NavLink to="/settings/audit" icon={ScrollText}>
              {t("nav.audit")}
            </NavLink>
          </>
        )}
      </Group>
      <Group title={t("shell.account")}>
        <NavLink to="/settings/account" icon={CircleUser}>
          {t("nav.profile")}
        </NavLink>
      </Group>
    </>
  );
}

function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <nav aria-label={title} className="flex flex-col gap-0.5">
      <p className={NAV_HEADING}>{title}</p>
      {children}
    </nav>
  );
}
