import { Download } from "lucide-react";
import { useTranslation } from "react-i18next";
import { download } from "../api/transfer.ts";
import { useAction } from "../api/useAction.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button } from "../ui/Button.tsx";

/** Saves the text that a cut result is an excerpt of. */
export function KeptResult({ callId, whole }: { callId: string; whole: boolean }) {
  const { t } = useTranslation();
  const url = `/v1/sessions/${useSessionId()}/results/${callId}`;
  const save = useAction({ run: () => download(url, `${callId}.txt`), toastError: true });
  return (
    <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-2">
      <p className="text-xs text-soft">{t("call.excerpt")}</p>
      <Button isPending={save.isPending} onPress={() => save.mutate()}>
        <Download />
        {t(whole ? "call.saveWhole" : "call.saveKept")}
      </Button>
    </div>
  );
}
