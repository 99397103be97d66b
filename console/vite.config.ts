import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react(), tailwind()],
  build: { chunkSizeWarningLimit: 700 },
  // The Host header is passed on unchanged, so that the server finds it equal to the Origin.
  server: {
    proxy: { "/v1": { target: process.env.ROOST_URL ?? "http://127.0.0.1:8700", changeOrigin: false } },
  },
});
