import { useTranslation } from "react-i18next";

/** A moment in the reader's time zone, with as much of the date as tells it apart from today. */
export function Time({
  value,
  seconds,
  className,
}: {
  value: string;
  seconds?: boolean;
  className?: string;
}) {
  const { language } = useTranslation().i18n;
  const date = new Date(value);
  const now = new Date();
  const text = date.toLocaleString(language, {
    ...(date.getFullYear() !== now.getFullYear() && { year: "numeric" }),
    ...(date.toDateString() !== now.toDateString() && { month: "short", day: "numeric" }),
    hour: "numeric",
    minute: "2-digit",
    ...(seconds && { second: "2-digit" }),
  });
  return (
    <time dateTime={value} title={date.toLocaleString(language)} className={className}>
      {text}
    </time>
  );
}
