import { useNavigate } from "@tanstack/react-router";

/** Opens what the model saw for the reply at `seq`, or closes it. A row may scroll away, so the address holds it. */
export function useShowRequest() {
  const navigate = useNavigate();
  return (seq?: number) =>
    void navigate({
      from: "/sessions/$sessionId/",
      search: (search) => ({ ...search, request: seq?.toString() }),
      replace: true,
    });
}
