import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowUp, Paperclip, Square } from "lucide-react";
import { type RefObject, useLayoutEffect, useSyncExternalStore } from "react";
import { FileTrigger } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { api, ofSession } from "../api/client.ts";
import { sessionQuery } from "../api/queries.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { toast } from "../ui/Toast.tsx";
import { Draft } from "./Draft.ts";
import { DraftFiles } from "./DraftFiles.tsx";
import { useAttaching } from "./useAttaching.ts";

interface Props {
  box: RefObject<HTMLTextAreaElement | null>;
  busy: boolean;
  onSend: () => void;
}

export function Composer({ box, busy, onSend }: Props) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  const draft = Draft.of(sessionId);
  const { text, files, sending, error } = useSyncExternalStore(draft.subscribe, draft.state);
  const takesFiles = useQuery(sessionQuery(sessionId)).data?.attachments.type === "enabled";
  const { attach, paste, dragging } = useAttaching(draft, takesFiles);
  const unfinished = files.some((file) => !file.uploadId);
  const ready = !unfinished && (files.length > 0 || text.trim() !== "");
  const stop = useMutation({
    mutationFn: () => api.POST("/v1/sessions/{session_id}/cancel", { params: ofSession(sessionId) }),
  });

  useLayoutEffect(() => {
    const element = box.current as HTMLTextAreaElement;
    element.style.height = "";
    if (text) element.style.height = `${element.scrollHeight}px`;
  }, [box, text]);

  const send = () => {
    if (unfinished)
      toast(t(files.some((file) => file.error) ? "attachments.mendFirst" : "attachments.waitFirst"));
    if (!ready) return;
    draft.send();
    stop.reset();
    onSend();
    box.current?.focus();
  };

  return (
    <div className="flex shrink-0 flex-col gap-2">
      <ErrorNotice error={error} title={t("composer.notSent")} />
      <ErrorNotice error={busy && stop.error} title={t("composer.notStopped")} />
      <div className="relative flex flex-wrap items-end gap-1.5 rounded-2xl border border-edge bg-card p-2 shadow-xs transition focus-within:border-accent focus-within:ring-3 focus-within:ring-accent/15">
        {sending.length > 0 && (
          <p role="status" className="absolute -top-6 right-1 animate-late text-xs text-soft">
            {t("composer.sending")}
          </p>
        )}
        {dragging && (
          <p className="absolute -inset-px z-10 grid place-items-center rounded-2xl border-2 border-dashed border-accent bg-accent-wash font-medium text-accent">
            {t("attachments.drop")}
          </p>
        )}
        {files.length > 0 && <DraftFiles draft={draft} files={files} />}
        {takesFiles && (
          <FileTrigger allowsMultiple onSelect={(chosen) => attach([...(chosen ?? [])])}>
            <IconButton icon={Paperclip} label={t("attachments.attach")} className="-mr-1.5" />
          </FileTrigger>
        )}
        <textarea
          ref={box}
          rows={1}
          dir="auto"
          aria-label={t("composer.message")}
          placeholder={t(busy ? "composer.steer" : "composer.message")}
          enterKeyHint="send"
          value={text}
          onChange={(event) => draft.write(event.target.value)}
          onPaste={paste}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey) return;
            event.preventDefault();
            send();
          }}
          className="max-h-[40dvh] min-w-0 flex-1 resize-none px-2 py-1.5 text-body leading-6 outline-none placeholder:truncate placeholder:text-soft pointer-coarse:py-2.5 pointer-coarse:text-base"
        />
        {busy && (
          <Button isPending={stop.isPending} onPress={() => stop.mutate()}>
            <Square className="size-3 fill-current" />
            {t("composer.stop")}
          </Button>
        )}
        <IconButton
          icon={ArrowUp}
          label={t("composer.send")}
          tone="primary"
          isDisabled={!ready}
          onPress={send}
        />
      </div>
      <p className="text-center text-xs text-soft pointer-coarse:hidden">{t("composer.keys")}</p>
    </div>
  );
}
