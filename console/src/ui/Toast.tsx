import { useEffect, useState } from "react";

const SHOWN_MS = 2500;
const READING_MS_PER_CHARACTER = 80;
const toasts = new EventTarget();

/** Briefly confirms something that leaves no other trace on the page. */
export function toast(message: string): void {
  toasts.dispatchEvent(new CustomEvent("toast", { detail: message }));
}

export function Toast() {
  const [message, setMessage] = useState<string>();
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout>;
    const show = (event: Event) => {
      const text = (event as CustomEvent<string>).detail;
      setMessage(text);
      clearTimeout(timer);
      timer = setTimeout(
        () => setMessage(undefined),
        Math.max(SHOWN_MS, text.length * READING_MS_PER_CHARACTER),
      );
    };
    toasts.addEventListener("toast", show);
    return () => toasts.removeEventListener("toast", show);
  }, []);
  return (
    <div
      aria-live="polite"
      className="pointer-events-none fixed inset-x-0 top-4 z-50 flex justify-center px-4"
    >
      {message && (
        <p className="max-w-xl animate-appear rounded-2xl wrap-anywhere bg-ink px-4 py-2 text-page shadow-lg">
          {message}
        </p>
      )}
    </div>
  );
}
