import { useSuspenseQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, body, ofSession } from "../api/client.ts";
import { refreshSessionLists, sessionQuery } from "../api/queries.ts";
import { useAction } from "../api/useAction.ts";
import { FormDialog } from "../ui/FormDialog.tsx";
import { Notice } from "../ui/Notice.tsx";
import { VersionChoice } from "./VersionChoice.tsx";

export function ReplayDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const session = useSuspenseQuery(sessionQuery(id)).data;
  const [version, setVersion] = useState<number>();
  const replay = useAction({
    run: (_, once) => {
      const wanted = { agent_version: version };
      const request = { params: ofSession(id), body: wanted, headers: once(wanted) };
      return body(api.POST("/v1/sessions/{session_id}/replays", request));
    },
    onSuccess: (started) => {
      void refreshSessionLists();
      return navigate({ to: "/sessions/$sessionId/comparison", params: { sessionId: started.id } });
    },
  });
  return (
    <FormDialog title={t("replay.title")} confirm={t("replay.confirm")} action={replay} onClose={onClose}>
      <p className="-mt-2 leading-relaxed text-soft">{t("replay.lead")}</p>
      <VersionChoice session={session} value={version} onChange={setVersion} />
      <Notice tone="wait" title={t("replay.costs")}>
        {t("replay.noTools")}
      </Notice>
    </FormDialog>
  );
}
