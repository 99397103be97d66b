import { defineConfig } from "vite";

// A build of its own, so that nothing of the API reference can end up in the console's files.
export default defineConfig({
  publicDir: false,
  build: {
    emptyOutDir: false,
    chunkSizeWarningLimit: 2000,
    license: { fileName: "docs-licenses.txt" },
    rolldownOptions: { input: "docs.html" },
  },
});
