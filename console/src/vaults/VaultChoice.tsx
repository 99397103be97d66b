import { X } from "lucide-react";
import { useState } from "react";
import { Button } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { Checkbox } from "../ui/Checkbox.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { useVaults, type Vault } from "./queries.ts";
import { VaultSearch } from "./VaultSearch.tsx";

const MAX_VAULTS = 10;

/** Chooses a new Session's Vaults. A Workspace may have one for each of thousands of customers. */
export function VaultChoice({
  value: chosen,
  onChange,
}: {
  value: Vault[];
  onChange: (value: Vault[]) => void;
}) {
  const { t } = useTranslation();
  const [search, setSearch] = useState("");
  const { data: found, error, hasNextPage } = useVaults(search);
  const nameOf = (vault: Vault) => vault.display_name || t("vaults.unnamed");
  const remove = (vault: Vault) => onChange(chosen.filter(({ id }) => id !== vault.id));
  if (found?.length === 0 && !search && chosen.length === 0) return null;
  return (
    <fieldset className="flex min-w-0 flex-col gap-1.5">
      <legend className="mb-1.5 font-medium">{t("vaultChoice.title")}</legend>
      <VaultSearch value={search} onChange={setSearch} />
      <div className="relative max-h-44 min-h-10 overflow-y-auto rounded-lg border bg-card px-3 py-1.5">
        {found?.map((vault) => {
          const isSelected = chosen.some(({ id }) => id === vault.id);
          return (
            <Checkbox
              key={vault.id}
              label={nameOf(vault)}
              hint={vault.external_id ?? undefined}
              isSelected={isSelected}
              isDisabled={!isSelected && chosen.length >= MAX_VAULTS}
              onChange={(on) => (on ? onChange([...chosen, vault]) : remove(vault))}
            />
          );
        })}
        {found?.length === 0 && <p className="py-1 text-soft">{t("vaults.noMatch")}</p>}
        {hasNextPage && <p className="py-1 text-xs text-soft">{t("vaultChoice.more")}</p>}
      </div>
      <ErrorNotice error={error} />
      <div className="flex flex-wrap gap-1.5 empty:hidden">
        {chosen.map((vault) => (
          <Button
            key={vault.id}
            aria-label={t("vaultChoice.remove", { name: nameOf(vault) })}
            onPress={() => remove(vault)}
            className="flex max-w-full items-center gap-1 rounded-full bg-accent-wash py-1 pr-2 pl-3 text-accent pointer-coarse:py-2"
          >
            <span className="truncate">{nameOf(vault)}</span>
            <X className="size-3.5" />
          </Button>
        ))}
      </div>
      <p className="text-xs text-soft">{t("vaultChoice.hint", { most: MAX_VAULTS })}</p>
    </fieldset>
  );
}
