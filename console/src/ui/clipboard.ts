import { t } from "i18next";
import { toast } from "./Toast.tsx";

/** A page served over plain HTTP has no `navigator.clipboard`, but may still copy its own selection. */
function copyBySelecting(text: string): boolean {
  const holder = document.createElement("pre");
  holder.textContent = text;
  holder.className = "fixed top-0 opacity-0 select-text";
  // Beside the focus, because an open menu or dialog makes the rest of the page inert.
  (document.activeElement?.closest("[role=menu], [role=dialog]") ?? document.body).append(holder);
  getSelection()?.selectAllChildren(holder);
  const copied = document.execCommand("copy");
  holder.remove();
  return copied;
}

export async function copy(text: string): Promise<void> {
  const copied = navigator.clipboard
    ? await navigator.clipboard.writeText(text).then(
        () => true,
        () => false,
      )
    : copyBySelecting(text);
  toast(t(copied ? "common.copied" : "common.notCopied"));
}
