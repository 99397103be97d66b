import { Languages } from "lucide-react";
import type { ReactNode } from "react";
import { MenuTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { LanguageChoices } from "../i18n/LanguageChoices.tsx";
import { Brand } from "../ui/Brand.tsx";
import { Button } from "../ui/Button.tsx";
import { Menu } from "../ui/Menu.tsx";
import { useTitle } from "../ui/useTitle.ts";

interface Props {
  title: string;
  lead: string;
  footer?: ReactNode;
  children: ReactNode;
}

/** The frame of the pages that come before signing in. */
export function Entrance({ title, lead, footer, children }: Props) {
  const { t } = useTranslation();
  useTitle(title);
  return (
    <div className="flex min-h-dvh flex-col bg-side">
      <header className="flex items-center justify-between p-4 sm:px-6">
        <Brand />
        <MenuTrigger>
          <Button tone="quiet">
            <Languages />
            {t("shell.language")}
          </Button>
          <Menu>
            <LanguageChoices />
          </Menu>
        </MenuTrigger>
      </header>
      <main className="m-auto w-full max-w-md px-4 pb-24">
        <div className="rounded-2xl border bg-card p-6 shadow-xs sm:p-8">
          <h1 className="text-xl font-semibold tracking-tight wrap-anywhere">{title}</h1>
          <p className="mt-1.5 mb-6 leading-relaxed text-soft wrap-anywhere">{lead}</p>
          {children}
        </div>
        {footer && (
          <p className="mt-5 px-4 text-center text-xs leading-relaxed text-balance text-soft">{footer}</p>
        )}
      </main>
    </div>
  );
}
