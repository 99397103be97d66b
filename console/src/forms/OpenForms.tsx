import { ChevronRight } from "lucide-react";
import { useEffect, useId, useState } from "react";
import { useTranslation } from "react-i18next";
import type { EventOf } from "../api/types.ts";
import { useSessionId } from "../log/SessionLog.ts";
import { Button } from "../ui/Button.tsx";
import { Chevron } from "../ui/Chevron.tsx";
import { Asker } from "./Asker.tsx";
import { Questions } from "./Questions.tsx";
import { forgetClosedForms } from "./useTyped.ts";

interface Props {
  forms: EventOf<"input_requested">[];
  onReplied: () => void;
}

/** One open form at a time. It folds away, so that a small screen can show what led to it. */
export function OpenForms({ forms, onReplied }: Props) {
  const { t } = useTranslation();
  const sessionId = useSessionId();
  const titleId = useId();
  const [shown, setShown] = useState<number>();
  const [folded, setFolded] = useState<number>();
  const seqs = forms.map(({ seq }) => seq);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the list is made anew at every render
  useEffect(() => forgetClosedForms(sessionId, seqs), [sessionId, seqs.join()]);

  const form = forms.find(({ seq }) => seq === shown) ?? forms[0];
  if (!form) return null;
  // An earlier call that asks later must not take the place of the form that is being filled in.
  if (shown !== form.seq) setShown(form.seq);
  const position = forms.indexOf(form) + 1;
  const open = folded !== form.seq;
  return (
    <section
      aria-labelledby={titleId}
      className="mb-2 flex max-h-[60dvh] min-h-0 animate-appear flex-col overflow-hidden rounded-2xl border border-wait-line bg-card shadow-sm"
    >
      <div className="flex shrink-0 items-center bg-wait-wash pr-1">
        <button
          type="button"
          id={titleId}
          aria-expanded={open}
          onClick={() => setFolded(open ? form.seq : undefined)}
          className="flex min-h-11 min-w-0 flex-1 items-center gap-2 rounded-2xl px-3.5 text-left font-medium -outline-offset-2 wrap-anywhere"
        >
          <Chevron open={open} />
          <Asker server={form.request.server} />
        </button>
        {forms.length > 1 && (
          <Button tone="quiet" className="text-xs" onPress={() => setShown(seqs[position % seqs.length])}>
            <span className="sr-only">{t("form.next")}</span>
            {t("form.position", { position, total: forms.length })}
            <ChevronRight />
          </Button>
        )}
      </div>
      {open && <Questions key={form.seq} sessionId={sessionId} form={form} onReplied={onReplied} />}
    </section>
  );
}
