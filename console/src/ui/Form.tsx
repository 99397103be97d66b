import type { FormEvent, ReactNode } from "react";
import {
  Form as AriaForm,
  FieldError,
  Input,
  Label,
  Text,
  TextArea,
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

export interface Wording {
  label: string;
  /** For a control whose place says what it is. Screen readers still get the label. */
  hideLabel?: boolean;
  hint?: string;
  /** Replaces the browser's own message, which is in the browser's language rather than the console's. */
  invalid?: string;
}

export const FIELD = "group relative flex min-w-0 flex-col gap-1.5";
// iOS zooms in on a field whose text is under 16px.
export const BOX =
  "w-full rounded-lg border border-edge bg-card px-3 outline-none group-data-invalid:border-bad placeholder:text-soft/70 focus:border-accent focus:ring-3 focus:ring-accent/20 disabled:opacity-60 pointer-coarse:text-base";

export function Labelled({ label, hideLabel, hint, invalid, children }: Wording & { children: ReactNode }) {
  return (
    <>
      <Label className={hideLabel ? "sr-only" : "font-medium"}>{label}</Label>
      {children}
      {hint && (
        <Text slot="description" className="text-xs text-soft group-data-invalid:hidden">
          {hint}
        </Text>
      )}
      <FieldError className="text-xs text-bad">{invalid}</FieldError>
    </>
  );
}

interface FieldProps extends Wording, Omit<TextFieldProps, "className" | "children"> {
  placeholder?: string;
  /** Makes it a text area of this height. */
  rows?: number;
  className?: string;
}

/**
 * React Aria checks a field at the browser's `change`, which comes as focus leaves: a message would appear or go,
 * and move the button from under the click. So a message appears on submit, and goes during typing.
 */
function ignoreLeaving(field: HTMLDivElement) {
  const gone = new AbortController();
  const listening = { capture: true, signal: gone.signal };
  field.addEventListener("change", (event) => event.isTrusted && event.stopPropagation(), listening);
  return () => gone.abort();
}

function recheck({ currentTarget: input }: FormEvent<HTMLInputElement>): void {
  if (input.getAttribute("aria-invalid") === "true") input.dispatchEvent(new Event("change"));
}

export function Field({
  label,
  hideLabel,
  hint,
  invalid,
  placeholder,
  rows,
  className = "",
  ...props
}: FieldProps) {
  return (
    <TextField {...props} ref={ignoreLeaving} onInput={recheck} className={`${FIELD} ${className}`}>
      <Labelled label={label} hideLabel={hideLabel} hint={hint} invalid={invalid}>
        {rows ? (
          <TextArea rows={rows} placeholder={placeholder} className={`${BOX} py-2`} />
        ) : (
          <Input placeholder={placeholder} className={`${BOX} h-10 pointer-coarse:h-11`} />
        )}
      </Labelled>
    </TextField>
  );
}
