import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { Button } from "../ui/Button.tsx";
import { toast } from "../ui/Toast.tsx";

interface Props {
  credential: { id: string; vault_id: string; display_name: string };
}

export function CheckButton({ credential: { id, vault_id, display_name } }: Props) {
  const { t } = useTranslation();
  const check = useAction({
    run: () =>
      body(
        api.POST("/v1/vaults/{vault_id}/credentials/{credential_id}/check", {
          params: { path: { vault_id, credential_id: id } },
        }),
      ),
    refresh: [["vaults"]],
    toastError: true,
    onSuccess: ({ result }) => toast(t(`oauthCheck.${result}`, { name: display_name })),
  });
  return (
    <Button isPending={check.isPending} onPress={() => check.mutate()}>
      {t("oauth.check")}
    </Button>
  );
}
