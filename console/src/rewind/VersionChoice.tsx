import { useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { agentQuery } from "../agents/queries.ts";
import type { Session } from "../api/types.ts";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Select } from "../ui/Select.tsx";

interface Props {
  session: Session;
  /** Without one, the latest. */
  value: number | undefined;
  onChange: (version: number) => void;
  oldest?: number;
  hint?: string;
}

/** A version of a Session's Agent. */
export function VersionChoice({ session, value, onChange, oldest = 1, hint }: Props) {
  const { t } = useTranslation();
  const { data: agent, error } = useQuery(agentQuery(session.agent_id));
  const latest = agent?.latest_version;
  const newest = Math.max(latest ?? 0, session.agent_version);
  const options = Array.from({ length: newest - oldest + 1 }, (_, index) => newest - index).map(
    (version) => ({
      value: `${version}`,
      label: t(version === latest ? "packages.latest" : "sessions.version", { version }),
      hint: version === session.agent_version ? t("fork.ownVersion") : undefined,
    }),
  );
  return (
    <>
      <Select
        label={t("fork.version")}
        hint={hint}
        options={options}
        value={(value ?? latest)?.toString()}
        onChange={(version) => onChange(Number(version))}
      />
      <ErrorNotice error={error} />
    </>
  );
}
