import { type ClipboardEvent, useEffect, useEffectEvent, useState } from "react";
import { useTranslation } from "react-i18next";
import { toast } from "../ui/Toast.tsx";
import type { Draft } from "./Draft.ts";

const MAX_FILES = 20;
const DRAG_EVENTS = ["dragover", "dragleave", "drop"] as const;

/** Takes files that are chosen, pasted, or dropped anywhere on the page, into the draft. */
export function useAttaching(draft: Draft, allowed: boolean) {
  const { t } = useTranslation();
  const [dragging, setDragging] = useState(false);

  const attach = (files: File[]) => {
    if (!allowed) return toast(t("attachments.off"));
    const room = Math.max(MAX_FILES - draft.state().files.length, 0);
    for (const file of files.slice(0, room)) draft.attach(file);
    if (files.length > room) toast(t("attachments.tooMany", { max: MAX_FILES }));
  };

  const take = ({ items }: DataTransfer) => {
    const entries = [...items].filter((item) => item.kind === "file");
    const files = entries.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
    if (files.length < entries.length) toast(t("attachments.folder"));
    attach(files.flatMap((item) => item.getAsFile() ?? []));
  };

  const paste = (event: ClipboardEvent) => {
    const { types, files } = event.clipboardData;
    // Text copied from a document or a spreadsheet comes with a picture of itself.
    if (files.length === 0 || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    take(event.clipboardData);
  };

  const drag = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // Even where files are not taken: the browser would leave the conversation to show one.
    event.preventDefault();
    setDragging(allowed && event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer);
  });
  useEffect(() => {
    const gone = new AbortController();
    for (const type of DRAG_EVENTS)
      window.addEventListener(type, (event) => drag(event), { signal: gone.signal });
    return () => gone.abort();
  }, []);

  return { attach, paste, dragging };
}
