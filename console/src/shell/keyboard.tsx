import { useRouter } from "@tanstack/react-router";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";
import { Button } from "../ui/Button.tsx";
import { focusPage } from "../ui/focus.ts";

export function SkipLink() {
  const { t } = useTranslation();
  return (
    <div className="fixed top-3 left-3 z-50 not-focus-within:-translate-y-20">
      <Button tone="primary" onPress={focusPage}>
        {t("shell.skip")}
      </Button>
    </div>
  );
}

/** A new page takes the focus, unless it has placed it itself or one of its own tabs has it. */
export function useFocusOnArrival(): void {
  const router = useRouter();
  useEffect(
    () =>
      router.subscribe("onRendered", ({ fromLocation, pathChanged }) => {
        const placed = document.activeElement?.closest("main, [role=dialog], [role=menu]");
        if (fromLocation && pathChanged && !placed) focusPage();
      }),
    [router],
  );
}

export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

/** Ctrl or ⌘ with a letter, anywhere but in a dialog, whose half-filled form it would lose. */
export function useShortcut(letter: string, act: () => void): void {
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      // On a Mac, Ctrl with a letter edits text.
      const held = MODIFIER === "⌘" ? event.metaKey : event.ctrlKey;
      if (!held || event.altKey || event.shiftKey || event.key.toLowerCase() !== letter) return;
      event.preventDefault();
      if (!document.querySelector("[role=dialog], [role=alertdialog]")) act();
    };
    addEventListener("keydown", listen, { capture: true });
    return () => removeEventListener("keydown", listen, { capture: true });
  }, [letter, act]);
}
