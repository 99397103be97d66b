import { useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { ChevronsUpDown, LogOut } from "lucide-react";
import { Button, MenuTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { api } from "../api/client.ts";
import { meQuery } from "../api/queries.ts";
import { LanguageChoices } from "../i18n/LanguageChoices.tsx";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu.tsx";
import { toast } from "../ui/Toast.tsx";
import { ThemeChoices } from "./ThemeChoices.tsx";

export function AccountMenu() {
  const { t } = useTranslation();
  const { user } = useSuspenseQuery(meQuery).data;
  const name = user.display_name ?? user.primary_email ?? "";
  const signOut = useMutation({
    mutationFn: () => api.POST("/v1/auth/sign-out"),
    onSuccess: () => {
      // Loading the page afresh leaves nothing of this member's for the next one to find.
      sessionStorage.clear();
      location.assign("/sign-in");
    },
    onError: () => toast(t("auth.notSignedOut")),
  });
  return (
    <MenuTrigger>
      <Button className="flex w-full items-center gap-2.5 rounded-lg p-1.5 text-left hover:bg-wash">
        <span className="sr-only">{`${t("shell.account")}: `}</span>
        <span
          aria-hidden
          className="grid size-8 shrink-0 place-items-center rounded-full bg-accent-wash font-semibold text-accent uppercase"
        >
          {[...name][0]}
        </span>
        <span className="min-w-0 flex-1">
          <span className="block truncate font-medium">{name}</span>
          {user.display_name && (
            <span className="block truncate text-xs text-soft">{user.primary_email}</span>
          )}
        </span>
        <ChevronsUpDown className="text-soft" />
      </Button>
      <Menu>
        <ThemeChoices />
        <MenuSeparator />
        <LanguageChoices />
        <MenuSeparator />
        <MenuItem icon={LogOut} onAction={() => signOut.mutate()}>
          {t("auth.signOut")}
        </MenuItem>
      </Menu>
    </MenuTrigger>
  );
}
