import { useTranslation } from "react-i18next";
import { api, body } from "../api/client.ts";
import { useAction } from "../api/useAction.ts";
import { Button } from "../ui/Button.tsx";
import { leaveForConsent, redirectUri } from "./consent.ts";

interface Props {
  credential: { id: string; vault_id: string; display_name: string };
}

export function ReconnectButton({ credential: { id, vault_id, display_name } }: Props) {
  const { t } = useTranslation();
  const start = () =>
    body(
      api.POST("/v1/vaults/{vault_id}/credentials/{credential_id}/oauth", {
        params: { path: { vault_id, credential_id: id } },
        body: { redirect_uri: redirectUri() },
      }),
    );
  const reconnect = useAction({
    run: () => leaveForConsent(start, vault_id, display_name),
    toastError: true,
  });
  return (
    <Button isPending={reconnect.isPending} onPress={() => reconnect.mutate()}>
      {t("oauth.reconnect")}
    </Button>
  );
}
