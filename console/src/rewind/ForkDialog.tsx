import { useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { agentQuery, versionQuery } from "../agents/queries.ts";
import { api, body, ofSession } from "../api/client.ts";
import { refreshSessionLists, sessionQuery } from "../api/queries.ts";
import type { EventOf } from "../api/types.ts";
import { useAction } from "../api/useAction.ts";
import { useLog, useSessionId } from "../log/SessionLog.ts";
import { textOf } from "../log/transcript.ts";
import { Field } from "../ui/Form.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";
import { CredentialWarnings } from "../vaults/CredentialWarnings.tsx";
import type { Vault } from "../vaults/queries.ts";
import { VaultChoice } from "../vaults/VaultChoice.tsx";
import { VersionChoice } from "./VersionChoice.tsx";

type Message = EventOf<"message_user" | "message_assistant">;

export function ForkDialog({ seq, onClose }: { seq: number; onClose: () => void }) {
  const event = useLog("entries").find((entry) => entry.event.seq === seq)?.event;
  if (event?.type !== "message_user" && event?.type !== "message_assistant") return null;
  return <ForkForm event={event} onClose={onClose} />;
}

function ForkForm({ event, onClose }: { event: Message; onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const session = useSuspenseQuery(sessionQuery(useSessionId())).data;
  const written = textOf(event.message.content);
  const [text, setText] = useState(written);
  const latest = useQuery(agentQuery(session.agent_id)).data?.latest_version;
  const oldest = session.replay_of ? latest : session.agent_version;
  const [picked, setVersion] = useState<number>();
  const version = picked ?? oldest;
  const [label, setLabel] = useState(useLog("name") ?? session.display_name);
  const [vaults, setVaults] = useState<Vault[]>([]);
  const { data: chosen } = useQuery(versionQuery(session.agent_id, version ?? 0));
  const fork = useAction({
    run: (_, once) => {
      const wanted = {
        seq: event.seq,
        // A message that is not edited keeps its sender.
        text: text === written ? undefined : text,
        agent_version: version,
        display_name: label.trim(),
        vault_ids: vaults.map(({ id }) => id),
      };
      const request = { params: ofSession(session.id), body: wanted, headers: once(wanted) };
      return body(api.POST("/v1/sessions/{session_id}/forks", request));
    },
    onSuccess: async ({ id }) => {
      void refreshSessionLists();
      // Back must lead to the original, and not to this dialog.
      await navigate({ to: ".", search: (search) => ({ ...search, fork: undefined }), replace: true });
      await navigate({ to: "/sessions/$sessionId", params: { sessionId: id } });
    },
  });
  const said = event.type === "message_user";
  const hasFiles = said && event.attachments.length > 0;
  return (
    <FormDialog wide title={t("fork.title")} confirm={t("fork.confirm")} action={fork} onClose={onClose}>
      <div className="-mt-2 flex flex-col gap-3 leading-relaxed">
        <p className="text-soft">{t(said ? "fork.leadMessage" : "fork.leadReply")}</p>
        <ul className="list-disc rounded-xl bg-wash py-2.5 pr-3.5 pl-7">
          <li>{t("fork.volume")}</li>
          <li>{t("fork.notCarried")}</li>
        </ul>
      </div>
      {said && (
        <Field
          label={t("composer.message")}
          hint={t(hasFiles ? "fork.textHintFiles" : "fork.textHint")}
          invalid={t("common.required")}
          isRequired={!hasFiles}
          rows={4}
          value={text}
          onChange={setText}
        />
      )}
      <div className="grid gap-5 sm:grid-cols-2">
        <div className="flex min-w-0 flex-col gap-2">
          <VersionChoice
            session={session}
            value={version}
            onChange={setVersion}
            oldest={oldest ?? session.agent_version}
            hint={t(session.replay_of ? "fork.onlyLatest" : "fork.notOlder")}
          />
        </div>
        <Field
          label={t("sessions.label")}
          autoComplete="off"
          maxLength={200}
          value={label}
          onChange={setLabel}
        />
      </div>
      <VaultChoice value={vaults} onChange={setVaults} />
      {chosen && <CredentialWarnings mcp={chosen.config.mcp} vaults={vaults} />}
    </FormDialog>
  );
}
