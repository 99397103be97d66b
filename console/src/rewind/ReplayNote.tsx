import { Link } from "@tanstack/react-router";
import { Columns2, Square } from "lucide-react";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";
import { api, ofSession } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button, buttonStyle } from "../ui/Button.tsx";
import { catchLostFocus } from "../ui/focus.ts";

/** Stands in place of the message box. */
export function ReplayNote({ busy }: { busy: boolean }) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  return (
    <div className="flex shrink-0 flex-wrap items-center justify-end gap-2 rounded-2xl border bg-side px-4 py-3">
      <p className="flex-1 basis-64 text-soft">{t("replay.note")}</p>
      {busy && <StopReplay />}
      <Link to="/sessions/$sessionId/comparison" params={{ sessionId }} className={buttonStyle("plain")}>
        <Columns2 />
        {t("replay.compare")}
      </Link>
    </div>
  );
}

export function StopReplay() {
  const { t } = useTranslation();
  const params = ofSession(useSessionId());
  const stop = useAction({
    run: () => api.POST("/v1/sessions/{session_id}/cancel", { params }),
    toastError: true,
  });
  useEffect(() => catchLostFocus, []);
  return (
    <Button isPending={stop.isPending} onPress={() => stop.mutate()}>
      <Square className="size-3 fill-current" />
      {t("composer.stop")}
    </Button>
  );
}
