import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { Button } from "./Button.tsx";
import { Dialog } from "./Dialog.tsx";
import { Form } from "./Form.tsx";
import { ErrorNotice } from "./Notice.tsx";

interface Props {
  title: string;
  confirm: string;
  destructive?: boolean;
  wide?: boolean;
  /** While the dialog does not yet show what the action will do. */
  isDisabled?: boolean;
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  /** What a refusal means here, by its status, in place of the server's English. */
  refusals?: Record<number, string>;
  onClose: () => void;
  children: ReactNode;
}

/** A dialog that asks before one action, and stays open to say why if it fails. */
export function FormDialog({
  title,
  confirm,
  destructive,
  wide,
  isDisabled,
  action,
  refusals,
  onClose,
  children,
}: Props) {
  const { t } = useTranslation();
  return (
    <Dialog title={title} alert={destructive} wide={wide} onClose={onClose}>
      <Form onSubmit={() => action.isPending || action.mutate()}>
        {children}
        <ErrorNotice error={action.error} refusals={refusals} />
        <div className="sticky -bottom-5 -mx-5 -mb-5 flex justify-end gap-2 border-t bg-card px-5 py-3 sm:-bottom-6 sm:-mx-6 sm:-mb-6 sm:px-6">
          <Button onPress={onClose}>{t("common.cancel")}</Button>
          <Button
            type="submit"
            tone={destructive ? "danger" : "primary"}
            isPending={action.isPending}
            isDisabled={isDisabled}
          >
            {confirm}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

/** Asks before something that cannot be undone. `text` says what is lost. */
export function ConfirmDialog({
  text,
  children,
  ...props
}: Omit<Props, "children"> & { text: string; children?: ReactNode }) {
  return (
    <FormDialog destructive {...props}>
      <p className="-mt-2 leading-relaxed text-soft wrap-anywhere">{text}</p>
      {children}
    </FormDialog>
  );
}
