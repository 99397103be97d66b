import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { login } from "../api/login.ts";
import { queryClient } from "../api/queries.ts";

/** Trades what was typed for a login, and goes on to `next`. */
export function useEntry(request: () => Promise<{ access_token: string }>, next = "/sessions") {
  const navigate = useNavigate();
  return useMutation({
    mutationFn: request,
    onSuccess: ({ access_token }) => {
      queryClient.removeQueries({ type: "inactive" });
      login.begin(access_token);
      return navigate({ href: next, replace: true });
    },
  });
}
