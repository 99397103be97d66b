import { useEffect } from "react";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Roost`;
    return () => {
      document.title = "Roost";
    };
  }, [title]);
}
