import { ChevronRight } from "lucide-react";

export function Chevron({ open }: { open: boolean }) {
  return <ChevronRight className={`text-soft transition-transform ${open ? "rotate-90" : ""}`} />;
}
