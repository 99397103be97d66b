import { useTranslation } from "react-i18next";
import { Field } from "../ui/Form.tsx";

interface Props {
  value: string;
  onChange: (value: string) => void;
  className?: string;
}

export function VaultSearch(props: Props) {
  const { t } = useTranslation();
  return (
    <Field
      {...props}
      type="search"
      label={t("vaults.search")}
      hideLabel
      placeholder={t("vaults.searchBy")}
      autoComplete="off"
      maxLength={200}
      // Inside New Session, Enter would start the Session before the Vault is chosen.
      onKeyDown={(event) => (event.key === "Enter" ? event.preventDefault() : event.continuePropagation())}
    />
  );
}
