import { useRouter } from "@tanstack/react-router";
import { Menu } from "lucide-react";
import { useEffect, useState } from "react";
import { Dialog, DialogTrigger, Modal, ModalOverlay } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { IconButton } from "../ui/Button.tsx";
import { Sidebar } from "./Sidebar.tsx";

/** The sidebar, where the screen has no room for it. */
export function Drawer() {
  const { t } = useTranslation();
  const router = useRouter();
  const [open, setOpen] = useState(false);
  useEffect(() => router.subscribe("onBeforeNavigate", () => setOpen(false)), [router]);
  return (
    <DialogTrigger isOpen={open} onOpenChange={setOpen}>
      <IconButton icon={Menu} label={t("shell.menu")} />
      <ModalOverlay isDismissable className="fixed inset-0 z-40 animate-appear bg-scrim">
        <Modal className="h-full w-fit shadow-xl">
          <Dialog aria-label={t("shell.menu")} className="h-full outline-none">
            <Sidebar />
          </Dialog>
        </Modal>
      </ModalOverlay>
    </DialogTrigger>
  );
}
