import { ArrowLeft } from "lucide-react";
import { useTranslation } from "react-i18next";
import { NAV_HEADING, NavLink } from "./NavLink.tsx";
import { usePlaces } from "./places.ts";

export function SettingsNav() {
  const { t } = useTranslation();
  const { settings } = usePlaces();
  return (
    <>
      <NavLink to="/sessions" icon={ArrowLeft} name="sessions.back" />
      {settings.map(({ title, places }) => (
        <nav key={title} aria-label={t(title)} className="flex flex-col gap-0.5">
          <p className={NAV_HEADING}>{t(title)}</p>
          {places.map((place) => (
            <NavLink key={place.to} {...place} />
          ))}
        </nav>
      ))}
    </>
  );
}
