import { useSuspenseQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { workspacesQuery } from "../api/queries.ts";
import { toast } from "../ui/Toast.tsx";

const STORAGE_KEY = "roost.workspace";

/** Each tab keeps its own workspace, across reloads too. A new tab starts in the one last chosen anywhere. */
export function useChosenWorkspace() {
  const { t } = useTranslation();
  const workspaces = useSuspenseQuery(workspacesQuery).data;
  const [chosen, choose] = useState(
    () => sessionStorage.getItem(STORAGE_KEY) ?? localStorage.getItem(STORAGE_KEY),
  );
  const workspace = workspaces.find(({ id }) => id === chosen) ?? workspaces[0];

  const id = workspace?.id;
  useEffect(() => {
    if (!id) return;
    choose(id);
    sessionStorage.setItem(STORAGE_KEY, id);
    localStorage.setItem(STORAGE_KEY, id);
  }, [id]);

  const shown = useRef(workspace);
  useEffect(() => {
    const last = shown.current;
    if (last && !workspaces.some(({ id }) => id === last.id))
      toast(t("shell.lostWorkspace", { name: last.name }));
    shown.current = workspace;
  }, [workspace, workspaces, t]);

  return useMemo(() => ({ workspace, choose }), [workspace]);
}
