import type { ReactNode } from "react";
import { useIsOperator } from "./workspace.ts";

/** Wraps a part of a Session's pages whose requests an operator may not make. */
export function UnlessOperator({ children }: { children: ReactNode }) {
  return useIsOperator() ? null : children;
}
