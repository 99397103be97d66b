import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Bot } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { agentsQuery, queryClient } from "../api/queries.ts";
import type { Agent } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Button } from "../ui/Button.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Select } from "../ui/Select.tsx";
import { useDraft } from "./draft.ts";
import { versionQuery } from "./queries.ts";
import { type Values, valuesOf } from "./values.ts";

interface Props {
  add: (values: Values) => Values;
}

/** Puts a grant among an Agent's unpublished edits, and opens them. */
export function AddToAgent({ add }: Props) {
  const { t } = useTranslation();
  const { data: agents = [] } = useQuery(agentsQuery(useWorkspace().id));
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button isDisabled={agents.length === 0} onPress={() => setOpen(true)}>
        <Bot />
        {t("agents.addTo")}
      </Button>
      {open && <ChooseAgent agents={agents} add={add} onClose={() => setOpen(false)} />}
    </>
  );
}

function ChooseAgent({ agents, add, onClose }: Props & { agents: Agent[]; onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [agentId, setAgentId] = useState("");
  const { draft, keep } = useDraft(agentId);
  const adding = useAction({
    run: async () => {
      const base = draft?.base ?? agents.find(({ id }) => id === agentId)?.latest_version ?? 0;
      const values = draft?.values ?? valuesOf(await queryClient.fetchQuery(versionQuery(agentId, base)));
      keep({ base, values: add(values) });
    },
    done: t("agents.added"),
    onSuccess: () => navigate({ to: "/agents/$agentId", params: { agentId } }),
  });
  return (
    <FormDialog title={t("agents.addTo")} confirm={t("common.add")} action={adding} onClose={onClose}>
      <Select
        label={t("agents.one")}
        hint={t("agents.addToHint")}
        isRequired
        options={agents.map(({ id, name }) => ({ value: id, label: name }))}
        value={agentId || null}
        onChange={setAgentId}
      />
    </FormDialog>
  );
}
