import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { Button, CopyButton } from "./Button.tsx";
import { Dialog } from "./Dialog.tsx";
import { Notice } from "./Notice.tsx";

export function Copyable({ label, value }: { label: string; value: string }) {
  const { t } = useTranslation();
  return (
    <div className="flex items-center gap-1 rounded-lg border bg-side py-1 pr-1 pl-3">
      <output
        aria-label={label}
        aria-live="off"
        className="verbatim min-w-0 flex-1 py-1 break-all select-all"
      >
        {value}
      </output>
      <CopyButton label={t("common.copy")} text={value} />
    </div>
  );
}

interface Props {
  title: string;
  text: string;
  label: string;
  /** Absent if the first answer was lost: the server does not repeat a secret. */
  secret: string | null | undefined;
  onClose: () => void;
  children?: ReactNode;
}

/** Shows a key or a link that cannot be shown again, so a stray Escape does not close it. */
export function SecretDialog({ title, text, label, secret, onClose, children }: Props) {
  const { t } = useTranslation();
  return (
    <Dialog title={title}>
      {secret ? (
        <>
          <p className="-mt-2 leading-relaxed text-soft wrap-anywhere">{text}</p>
          <Copyable label={label} value={secret} />
          {children}
          <Notice tone="wait" title={t("common.shownOnce")} />
        </>
      ) : (
        <Notice tone="wait" title={t("common.secretLost")} />
      )}
      <Button tone="primary" className="self-end" onPress={onClose}>
        {t("common.done")}
      </Button>
    </Dialog>
  );
}
