import { useQueries } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";

import { Notice } from "../ui/Notice.tsx";
import { credentialsQuery, type Vault } from "./queries.ts";

/** Says which of an Agent's MCP servers would get no Credential from these Vaults. */
export function CredentialWarnings({
  mcp,
  vaults,
}: {
  mcp: { name: string; url: string }[];
  vaults: Vault[];
}) {
  const { t, i18n } = useTranslation();
  const lists = useQueries({ queries: vaults.map(({ id }) => credentialsQuery(id)) });
  if (lists.some((list) => !list.data)) return null;

  const held = vaults.flatMap((vault, index) =>
    (lists[index]?.data ?? []).map((credential) => ({ vault, credential })),
  );
  // Roost's own starter tools have a roost:// URL, and need none.
  const servers = mcp.filter(({ url }) => !url.startsWith("roost:"));
  return servers.map(({ name, url }) => {
    const matches = held.filter(
      ({ credential }) => credential.protocol === "mcp" && credential.target === url,
    );
    if (matches.length === 1 && matches[0]?.credential.status === "active") return null;
    const unusable = matches[0]?.credential.reconnect_reason ? "narrow" : "lapsed";
    const fault = matches.length === 0 ? "missing" : matches.length > 1 ? "doubled" : unusable;
    const names = new Intl.ListFormat(i18n.language).format(
      matches.map(({ vault }) => vault.display_name || t("vaults.unnamed")),
    );
    return (
      <Notice
        key={name}
        tone={fault === "doubled" ? "bad" : "wait"}
        role="alert"
        title={t(`vaultChoice.${fault}`, { server: name })}
      >
        {t(`vaultChoice.${fault}Hint`, { url, vaults: names })}
      </Notice>
    );
  });
}
