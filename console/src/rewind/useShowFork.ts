import { useNavigate } from "@tanstack/react-router";

/** Opens the dialog that forks at the message `seq`, or closes it. A row may scroll away, so the address holds it. */
export function useShowFork() {
  const navigate = useNavigate();
  return (seq?: number) =>
    void navigate({
      from: "/sessions/$sessionId/",
      search: (search) => ({ ...search, fork: seq?.toString() }),
      replace: true,
    });
}
