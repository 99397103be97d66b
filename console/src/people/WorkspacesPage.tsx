import { useSuspenseQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { LayoutGrid, Plus } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { visibleWorkspacesQuery } from "../api/queries.ts";
import type { Workspace } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { Page } from "../shell/Page.tsx";
import { Button } from "../ui/Button.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Blank } from "../ui/States.tsx";
import { Table } from "../ui/Table.tsx";
import { Time } from "../ui/Time.tsx";
import { NameField } from "./NameForm.tsx";
import { RoleBadge } from "./Role.tsx";

export function WorkspacesPage() {
  const { t } = useTranslation();
  const workspaces = useSuspenseQuery(visibleWorkspacesQuery);
  const [creating, setCreating] = useState(false);
  const create = (
    <Button tone="primary" onPress={() => setCreating(true)}>
      <Plus />
      {t("workspaces.new")}
    </Button>
  );
  return (
    <Page title={t("nav.workspaces")} lead={t("workspaces.lead")} action={create}>
      <Table
        label={t("nav.workspaces")}
        rows={workspaces}
        rowKey={({ id }) => id}
        columns={[
          {
            header: t("common.name"),
            cell: ({ id, name }) => (
              <Link
                to="/settings/workspaces/$workspaceId"
                params={{ workspaceId: id }}
                className="rounded text-accent hover:underline"
              >
                {name}
              </Link>
            ),
          },
          {
            header: t("workspaces.yourRole"),
            cell: ({ role }) =>
              role ? (
                <RoleBadge value={role} />
              ) : (
                <span className="text-soft">{t("workspaces.notJoined")}</span>
              ),
          },
          {
            header: t("common.created"),
            cell: ({ created_at }) => <Time value={created_at} className="text-soft" />,
          },
        ]}
        empty={<Blank icon={LayoutGrid} title={t("workspaces.none")} text={t("workspaces.noneHint")} />}
      />
      {creating && <CreateDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}

function CreateDialog({ onClose }: { onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [name, setName] = useState("");
  const create = useAction<Workspace>({
    run: (_, once) => body(api.POST("/v1/workspaces", { body: { name: name.trim() }, headers: once(name) })),
    refresh: [["workspaces"]],
    onSuccess: ({ id }) => navigate({ to: "/settings/workspaces/$workspaceId", params: { workspaceId: id } }),
  });
  return (
    <FormDialog title={t("workspaces.new")} confirm={t("common.create")} action={create} onClose={onClose}>
      <NameField hint={t("workspaces.newHint")} autoFocus value={name} onChange={setName} />
    </FormDialog>
  );
}
