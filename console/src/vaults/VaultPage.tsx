import { useTranslation } from "react-i18next";
import { Page } from "../shell/Page.tsx";

export function VaultPage() {
  const { t } = useTranslation();
  return <Page title={t("nav.vaults")} />;
}
