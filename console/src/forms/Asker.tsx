import { useTranslation } from "react-i18next";

export function Asker({ server }: { server?: string | null }) {
  const { t } = useTranslation();
  return server ? t("form.fromServer", { name: server.replace(/^mcp:/, "") }) : t("form.fromAgent");
}
