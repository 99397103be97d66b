import type { ReactNode } from "react";
import { Dialog, Heading, Modal, ModalOverlay } from "react-aria-components";
import { useTranslation } from "react-i18next";
import { Button } from "./Button.tsx";
import { Form } from "./Form.tsx";
import { ErrorNotice } from "./Notice.tsx";

interface Props {
  title: string;
  confirm: string;
  destructive?: boolean;
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  onClose: () => void;
  children: ReactNode;
}

/** A dialog that asks before one action, and stays open to say why if it fails. */
export function FormDialog({ title, confirm, destructive, action, onClose, children }: Props) {
  const { t } = useTranslation();
  return (
    <ModalOverlay
      isOpen
      onOpenChange={onClose}
      className="fixed inset-x-0 top-0 z-40 flex h-(--visual-viewport-height) animate-appear items-center justify-center bg-scrim p-4"
    >
      <Modal className="max-h-full w-full max-w-md overflow-y-auto rounded-2xl border bg-card p-6 shadow-xl">
        <Dialog role={destructive ? "alertdialog" : "dialog"} className="outline-none">
          <Form onSubmit={() => action.isPending || action.mutate()}>
            <Heading slot="title" className="text-lg font-semibold wrap-anywhere">
              {title}
            </Heading>
            {children}
            <ErrorNotice error={action.error} />
            <div className="flex justify-end gap-2">
              <Button onPress={onClose}>{t("common.cancel")}</Button>
              <Button type="submit" tone={destructive ? "danger" : "primary"} isPending={action.isPending}>
                {confirm}
              </Button>
            </div>
          </Form>
        </Dialog>
      </Modal>
    </ModalOverlay>
  );
}
