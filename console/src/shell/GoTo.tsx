import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { type LucideIcon, MessageSquare, Search } from "lucide-react";
import { use, useEffect } from "react";
import {
  Autocomplete,
  Dialog,
  Input,
  Menu,
  MenuItem,
  Modal,
  ModalOverlay,
  TextField,
  useFilter,
} from "react-aria-components";
import { useTranslation } from "react-i18next";
import { sessionsQuery } from "../api/queries.ts";
import { catchLostFocus, focusPage } from "../ui/focus.ts";
import { usePlaces } from "./places.ts";
import { WorkspaceContext } from "./workspace.ts";

interface Destination {
  id: string;
  icon: LucideIcon;
  name: string;
  within?: string;
}

function useDestinations(): Destination[] {
  const { t } = useTranslation();
  const { workspace } = use(WorkspaceContext);
  const { main, settings } = usePlaces();
  const sessions = useQuery({ ...sessionsQuery(workspace?.id ?? ""), enabled: Boolean(workspace) });
  return [
    ...main.map(({ to, icon, name }) => ({ id: to, icon, name: t(name) })),
    ...(sessions.data?.items ?? []).map((session) => ({
      id: `/sessions/${session.id}`,
      icon: MessageSquare,
      name: session.display_name || t("sessions.untitled"),
      within: session.agent_name,
    })),
    ...settings.flatMap(({ title, places }) =>
      places.map(({ to, icon, name }) => ({ id: to, icon, name: t(name), within: t(title) })),
    ),
  ];
}

export default function GoTo({ onClose }: { onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { contains } = useFilter({ sensitivity: "base" });
  const destinations = useDestinations();
  useEffect(() => catchLostFocus, []);
  const go = async (href: string) => {
    onClose();
    await navigate({ href });
    if (!document.activeElement?.closest("main")) focusPage();
  };
  return (
    <ModalOverlay
      isOpen
      isDismissable
      onOpenChange={onClose}
      className="fixed inset-0 z-40 animate-appear bg-scrim px-4 pt-[12vh]"
    >
      <Modal className="mx-auto max-w-lg overflow-hidden rounded-2xl border bg-card shadow-xl">
        <Dialog aria-label={t("shell.goTo")} className="outline-none">
          <Autocomplete filter={contains}>
            <TextField
              aria-label={t("shell.goToSearch")}
              autoFocus
              className="flex items-center gap-2.5 border-b px-4"
            >
              <Search className="text-soft" />
              <Input
                role="combobox"
                aria-expanded
                aria-haspopup="menu"
                placeholder={t("shell.goToSearch")}
                className="h-12 min-w-0 flex-1 text-base outline-none placeholder:text-soft"
              />
            </TextField>
            <Menu
              aria-label={t("shell.goTo")}
              items={destinations}
              onAction={(href) => go(String(href))}
              renderEmptyState={() => <p className="py-8 text-center text-soft">{t("shell.goToNone")}</p>}
              className="max-h-[50vh] scroll-py-1.5 overflow-y-auto p-1.5 outline-none"
            >
              {({ icon: Icon, name, within = "" }) => (
                <MenuItem
                  textValue={`${name} ${within}`}
                  className="flex h-9 cursor-pointer items-center gap-2.5 rounded-lg px-2.5 outline-none data-focused:bg-wash"
                >
                  <Icon className="text-soft" />
                  <span className="truncate">{name}</span>
                  <span className="ml-auto max-w-40 shrink-0 truncate text-xs text-soft">{within}</span>
                </MenuItem>
              )}
            </Menu>
          </Autocomplete>
        </Dialog>
      </Modal>
    </ModalOverlay>
  );
}
