import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Square } from "lucide-react";
import { useEffect, useLayoutEffect, useRef, useSyncExternalStore } from "react";
import { useTranslation } from "react-i18next";
import { api, ofSession } from "../api/client.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { ErrorNotice } from "../ui/Notice.tsx";
import { Draft } from "./Draft.ts";

export function Composer({ busy, onSend }: { busy: boolean; onSend: () => void }) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  const draft = Draft.of(sessionId);
  const { text, sending, error } = useSyncExternalStore(draft.subscribe, draft.state);
  const box = useRef<HTMLTextAreaElement>(null);
  const stop = useMutation({
    mutationFn: () => api.POST("/v1/sessions/{session_id}/cancel", { params: ofSession(sessionId) }),
  });

  // On a phone, focus would raise the keyboard over what the reader came to see.
  useEffect(() => {
    if (matchMedia("(pointer: fine)").matches) box.current?.focus();
  }, []);

  useLayoutEffect(() => {
    const element = box.current as HTMLTextAreaElement;
    element.style.height = "";
    if (text) element.style.height = `${element.scrollHeight}px`;
  }, [text]);

  const send = () => {
    if (!text.trim()) return;
    draft.send();
    stop.reset();
    onSend();
    box.current?.focus();
  };

  return (
    <div className="flex flex-col gap-2">
      <ErrorNotice error={error} title={t("composer.notSent")} />
      <ErrorNotice error={busy && stop.error} title={t("composer.notStopped")} />
      <div className="relative flex items-end gap-1.5 rounded-2xl border border-edge bg-card p-2 shadow-xs transition focus-within:border-accent focus-within:ring-3 focus-within:ring-accent/15">
        {sending.length > 0 && (
          <p role="status" className="absolute -top-6 right-1 animate-late text-xs text-soft">
            {t("composer.sending")}
          </p>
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
          isDisabled={!text.trim()}
          onPress={send}
        />
      </div>
      <p className="text-center text-xs text-soft pointer-coarse:hidden">{t("composer.keys")}</p>
    </div>
  );
}
