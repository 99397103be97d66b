import locales from "@react-aria/optimize-locales-plugin";
import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";
import { en, ja } from "./src/i18n/translation.ts";

/** Strings are written in pairs, but a browser needs one language: `strings:en` or `strings:ja`. */
function strings(): Plugin {
  const modules: Record<string, object> = { "strings:en": en, "strings:ja": ja };
  const filter = { id: /^strings:/ };
  return {
    name: "strings",
    resolveId: { filter, handler: (id) => id },
    load: { filter, handler: (id) => `export default ${JSON.stringify(modules[id])}` },
  };
}

export default defineConfig({
  plugins: [react(), tailwind(), strings(), { ...locales.vite({ locales: ["en", "ja"] }), enforce: "pre" }],
  build: {
    chunkSizeWarningLimit: 700,
    // Left alone, what every page needs is cut into dozens of files, which compress badly and queue.
    rolldownOptions: {
      output: {
        codeSplitting: {
          groups: [
            { name: "shell", tags: ["$initial"] },
            { name: "icons", test: /lucide-react/ },
          ],
        },
      },
    },
  },
  // The highlighter fetches its grammars one by one, which only a module can.
  worker: { format: "es" },
  // The Host header is passed on unchanged, so that the server finds it equal to the Origin.
  server: {
    proxy: { "/v1": { target: process.env.ROOST_URL ?? "http://127.0.0.1:8700", changeOrigin: false } },
  },
});
