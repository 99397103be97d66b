import { Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Button as AriaButton, type ButtonProps } from "react-aria-components";
import { copy } from "./clipboard.ts";

const TONES = {
  primary: "bg-accent text-on-solid hover:opacity-90",
  plain: "border border-edge bg-card hover:bg-side",
  quiet: "text-soft hover:bg-wash hover:text-ink",
  danger: "bg-bad text-on-solid hover:opacity-90",
};
type Tone = keyof typeof TONES;

const BASE =
  "inline-flex shrink-0 items-center justify-center gap-2 rounded-lg font-medium whitespace-nowrap transition disabled:opacity-40";

/** For a link that should look like a button. */
export const buttonStyle = (tone: Tone) => `${BASE} ${TONES[tone]} h-9 px-3.5 pointer-coarse:h-11`;

interface Props extends Omit<ButtonProps, "className" | "children"> {
  tone?: Tone;
  className?: string;
}

export function Button({
  tone = "plain",
  className = "",
  children,
  ...props
}: Props & { children: ReactNode }) {
  return (
    <AriaButton {...props} className={`${buttonStyle(tone)} relative ${className}`}>
      <span className={`flex items-center gap-2 ${props.isPending ? "opacity-0" : ""}`}>{children}</span>
      {props.isPending && <LoaderCircle className="absolute animate-spin" />}
    </AriaButton>
  );
}

export function IconButton({
  icon: Icon,
  label,
  tone = "quiet",
  className = "",
  ...props
}: Props & { icon: LucideIcon; label: string }) {
  return (
    <AriaButton
      {...props}
      aria-label={label}
      className={`${BASE} ${TONES[tone]} size-9 pointer-coarse:size-11 ${className}`}
    >
      <Icon />
    </AriaButton>
  );
}

export function CopyButton({ label, text, className }: { label: string; text: string; className?: string }) {
  return <IconButton icon={Copy} label={label} className={className} onPress={() => copy(text)} />;
}
