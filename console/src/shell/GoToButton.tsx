import { Search } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Button } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { MODIFIER, useShortcut } from "./keyboard.tsx";

const GoTo = lazy(() => import("./GoTo.tsx"));

export function GoToButton() {
  const { t } = useTranslation();
  const [open, setOpen] = useState(false);
  useShortcut("k", () => setOpen(true));
  return (
    <>
      <Button
        onPress={() => setOpen(true)}
        className="flex h-9 items-center gap-2.5 rounded-lg border bg-page px-2.5 text-soft hover:text-ink pointer-coarse:h-11"
      >
        <Search />
        {t("shell.goTo")}
        <kbd className="ml-auto font-sans text-xs pointer-coarse:hidden">{`${MODIFIER} K`}</kbd>
      </Button>
      <Suspense>{open && <GoTo onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
}
