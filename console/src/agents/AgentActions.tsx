import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { Copy, Globe, Pencil, SquarePen, Trash2 } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, inWorkspace } from "../api/client.ts";
import { queryClient } from "../api/queries.ts";
import type { Agent } from "../api/types.ts";
import { unlessGone, useAction } from "../api/useAction.ts";
import { buttonStyle } from "../ui/Button.tsx";
import { copy } from "../ui/clipboard.ts";
import { Field } from "../ui/Form.tsx";
import { ConfirmDialog, FormDialog } from "../ui/FormDialog.tsx";
import { MenuItem } from "../ui/Menu.tsx";
import { RowMenu } from "../ui/RowMenu.tsx";
import { useDraft } from "./draft.ts";
import { AGENTS, ofAgent } from "./queries.ts";
import type { Part } from "./values.ts";

const COUNTED = 100;

export function AgentActions({ agent }: { agent: Agent }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = () => setDialog(undefined);
  return (
    <div className="flex gap-1">
      {agent.latest_version > 0 && (
        <Link to="/sessions/new" search={{ agent: agent.id }} className={buttonStyle("plain")}>
          <SquarePen />
          {t("agents.start")}
        </Link>
      )}
      <RowMenu name={agent.name}>
        <MenuItem icon={Pencil} onAction={() => setDialog("rename")}>
          {t("agents.rename")}
        </MenuItem>
        <MenuItem icon={Globe} onAction={() => navigate({ to: "/settings/origins" })}>
          {t("nav.origins")}
        </MenuItem>
        <MenuItem icon={Copy} onAction={() => copy(agent.id)}>
          {t("packages.copyId")}
        </MenuItem>
        <MenuItem icon={Trash2} destructive onAction={() => setDialog("delete")}>
          {t("packages.delete")}
        </MenuItem>
      </RowMenu>
      {dialog === "rename" && <RenameDialog agent={agent} onClose={close} />}
      {dialog === "delete" && <DeleteDialog agent={agent} onClose={close} />}
    </div>
  );
}

export function NameField(props: Part<string>) {
  const { t } = useTranslation();
  return (
    <Field
      label={t("common.name")}
      invalid={t("common.required")}
      isRequired
      pattern=".*\S.*"
      maxLength={200}
      autoComplete="off"
      autoFocus
      {...props}
    />
  );
}

interface Props {
  agent: Agent;
  onClose: () => void;
}

function RenameDialog({ agent, onClose }: Props) {
  const { t } = useTranslation();
  const [name, setName] = useState(agent.name);
  const rename = useAction({
    run: () => api.PATCH("/v1/agents/{agent_id}", { params: ofAgent(agent.id), body: { name: name.trim() } }),
    refresh: [AGENTS, ["sessions"]],
    onSuccess: onClose,
  });
  return (
    <FormDialog title={t("agents.renameTitle")} confirm={t("common.save")} action={rename} onClose={onClose}>
      <NameField value={name} onChange={setName} />
    </FormDialog>
  );
}

function DeleteDialog({ agent, onClose }: Props) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { keep } = useDraft(agent.id);
  const { data: sessions } = useQuery({
    queryKey: ["agent-sessions", agent.id],
    queryFn: () =>
      body(
        api.GET("/v1/sessions", {
          params: { query: { agent_id: agent.id, limit: COUNTED } },
          headers: inWorkspace(agent.workspace_id),
        }),
      ),
    gcTime: 0,
  });
  const remove = useAction({
    run: () => unlessGone(api.DELETE("/v1/agents/{agent_id}", { params: ofAgent(agent.id) })),
    refresh: [["sessions"]],
    done: t("agents.deleted"),
    // Away first, or this page would say for a moment that there is no such Agent.
    onSuccess: async () => {
      await navigate({ to: "/agents" });
      keep(undefined);
      await queryClient.resetQueries({ queryKey: AGENTS });
    },
  });
  return (
    <ConfirmDialog
      title={t("packages.deleteTitle", { name: agent.name })}
      text={t("agents.deleteText")}
      confirm={t("common.delete")}
      action={remove}
      onClose={onClose}
    >
      <p className="min-h-5 font-medium">
        {sessions &&
          t("agents.deleteCounts", {
            versions: agent.latest_version,
            sessions: `${sessions.items.length}${sessions.next_cursor ? "+" : ""}`,
          })}
      </p>
    </ConfirmDialog>
  );
}
