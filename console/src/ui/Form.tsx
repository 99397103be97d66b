import type { ReactNode } from "react";
import {
  Form as AriaForm,
  FieldError,
  Input,
  Label,
  Text,
  TextField,
  type TextFieldProps,
} from "react-aria-components";

export function Form({ onSubmit, children }: { onSubmit: () => void; children: ReactNode }) {
  return (
    <AriaForm
      className="flex flex-col gap-5"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </AriaForm>
  );
}

interface FieldProps extends Omit<TextFieldProps, "className" | "children"> {
  label: string;
  hint?: string;
  /** Replaces the browser's own message, which is in the browser's language rather than the console's. */
  invalid?: string;
}

export function Field({ label, hint, invalid, ...props }: FieldProps) {
  return (
    <TextField {...props} className="group flex flex-col gap-1.5">
      <Label className="font-medium">{label}</Label>
      {/* iOS zooms in on a field whose text is under 16px. */}
      <Input className="h-10 rounded-lg border border-edge bg-card px-3 outline-none focus:border-accent focus:ring-3 focus:ring-accent/20 data-invalid:border-bad pointer-coarse:h-11 pointer-coarse:text-base" />
      {hint && (
        <Text slot="description" className="text-xs text-soft group-data-invalid:hidden">
          {hint}
        </Text>
      )}
      <FieldError className="text-xs text-bad">{invalid}</FieldError>
    </TextField>
  );
}
