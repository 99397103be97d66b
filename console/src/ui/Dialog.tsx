import { type ReactNode, useEffect } from "react";
import { Dialog as AriaDialog, Heading, Modal, ModalOverlay } from "react-aria-components";
import { catchLostFocus } from "./focus.ts";

interface Props {
  title: string;
  alert?: boolean;
  wide?: boolean;
  /** Called on Escape. Without it, only the dialog's own buttons close it. */
  onClose?: () => void;
  children: ReactNode;
}

export function Dialog({ title, alert, wide, onClose, children }: Props) {
  useEffect(() => catchLostFocus, []);
  return (
    <ModalOverlay
      isOpen
      onOpenChange={onClose}
      className="fixed inset-x-0 top-0 z-40 flex h-(--visual-viewport-height) animate-appear items-center justify-center bg-scrim p-4"
    >
      <Modal
        className={`relative max-h-full w-full scroll-pb-20 overflow-y-auto rounded-2xl border bg-card p-5 sm:p-6 shadow-xl ${wide ? "max-w-2xl" : "max-w-md"}`}
      >
        <AriaDialog role={alert ? "alertdialog" : "dialog"} className="flex flex-col gap-5 outline-none">
          <Heading slot="title" className="text-lg font-semibold wrap-anywhere">
            {title}
          </Heading>
          {children}
        </AriaDialog>
      </Modal>
    </ModalOverlay>
  );
}
