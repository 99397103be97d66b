import { useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";
import { visibleWorkspacesQuery } from "../api/queries.ts";
import type { Schemas } from "../api/types.ts";
import { useMe } from "../shell/workspace.ts";
import { CheckboxGroup } from "../ui/Checkbox.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Loading } from "../ui/States.tsx";
import { accessQuery } from "./queries.ts";

export type Access = Schemas["MemberAccess"];

interface Handover {
  access?: Access;
  /** The ids that the reader has ticked. */
  takeOver: string[];
  /** False until the reader has been shown what will end. */
  isReady: boolean;
  list: ReactNode;
}

export function useWorkspaceName(): (id: string) => string {
  const workspaces = useSuspenseQuery(visibleWorkspacesQuery).data;
  return (id) => workspaces.find((each) => each.id === id)?.name ?? id;
}

/** The keys and webhooks that a change would end, with a box to tick for each that the reader takes over. */
export function useHandover(
  userId: string,
  workspaceId: string | undefined,
  endsIn: (workspaceId: string, access: Access) => boolean = () => true,
): Handover {
  const { t, i18n } = useTranslation();
  const isMe = useMe().user.id === userId;
  const workspaceName = useWorkspaceName();
  const { data: access, error } = useQuery(accessQuery(userId, workspaceId));
  const [ticked, setTicked] = useState<string[]>([]);
  if (!access) {
    return { takeOver: [], isReady: false, list: error ? <ErrorNotice error={error} /> : <Loading /> };
  }

  const used = (at: string | null) =>
    at
      ? t("handover.used", { time: new Date(at).toLocaleDateString(i18n.language, { dateStyle: "medium" }) })
      : t("handover.unused");
  const options = [
    ...access.api_keys.map((key) => ({
      ...key,
      label: key.label || key.prefix,
      facts: [t("keys.secret"), `${key.prefix}…`, used(key.last_used_at)],
    })),
    ...access.webhooks.map((hook) => ({
      ...hook,
      label: hook.display_name || hook.host,
      facts: [t("handover.webhook", { host: hook.host })],
    })),
  ]
    .filter(({ workspace_id }) => endsIn(workspace_id, access))
    .map(({ id, workspace_id, label, facts }) => ({
      value: id,
      label,
      hint: [...facts, ...(workspaceId ? [] : [workspaceName(workspace_id)])].join(" · "),
    }));
  const takeOver = ticked.filter((id) => options.some(({ value }) => value === id));
  const list = isMe ? (
    <Notice tone="wait" title={t("handover.yours")}>
      {options.map(({ label }) => label).join(", ")}
    </Notice>
  ) : (
    <div className="flex flex-col gap-2">
      <p className="leading-relaxed">{t("handover.text")}</p>
      <CheckboxGroup
        label={t("handover.choose")}
        hint={t("handover.hint")}
        options={options}
        value={takeOver}
        onChange={setTicked}
      />
    </div>
  );
  return { access, takeOver, isReady: true, list: options.length > 0 && list };
}
