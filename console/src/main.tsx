import { QueryClientProvider } from "@tanstack/react-query";
import { RouterProvider } from "@tanstack/react-router";
import { StrictMode } from "react";
import { I18nProvider } from "react-aria-components";
import { createRoot } from "react-dom/client";
import { useTranslation } from "react-i18next";
import { queryClient } from "./api/queries.ts";
import "./i18n/setup.ts";
import { router } from "./router.tsx";
import "./styles.css";
import { leaveKeysToTheIme } from "./ui/ime.ts";
import { Toast } from "./ui/Toast.tsx";

function Console() {
  const { i18n } = useTranslation();
  return (
    <I18nProvider locale={i18n.language}>
      <QueryClientProvider client={queryClient}>
        <RouterProvider router={router} />
        <Toast />
      </QueryClientProvider>
    </I18nProvider>
  );
}

leaveKeysToTheIme();
// The page's code comes while the login is being checked, not after it.
const [routes] = router.getMatchedRoutes(location.pathname);
for (const route of routes) router.loadRouteChunk(route)?.catch(() => {});
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <Console />
  </StrictMode>,
);
