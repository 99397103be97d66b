import type { LanguageFn } from "highlight.js";

type Grammar = [load: () => Promise<{ default: LanguageFn }>, ...aliases: string[]];

// Each is a file of its own, fetched when code in that language is first shown.
const GRAMMARS: Record<string, Grammar> = {
  bash: [() => import("highlight.js/lib/languages/bash"), "sh", "zsh", "shell", "console"],
  c: [() => import("highlight.js/lib/languages/c"), "h"],
  cpp: [() => import("highlight.js/lib/languages/cpp"), "c++", "cc", "hpp"],
  csharp: [() => import("highlight.js/lib/languages/csharp"), "c#", "cs"],
  css: [() => import("highlight.js/lib/languages/css"), "scss", "less"],
  dart: [() => import("highlight.js/lib/languages/dart")],
  diff: [() => import("highlight.js/lib/languages/diff"), "patch"],
  dockerfile: [() => import("highlight.js/lib/languages/dockerfile"), "docker"],
  elixir: [() => import("highlight.js/lib/languages/elixir"), "ex"],
  go: [() => import("highlight.js/lib/languages/go"), "golang"],
  graphql: [() => import("highlight.js/lib/languages/graphql"), "gql"],
  haskell: [() => import("highlight.js/lib/languages/haskell"), "hs"],
  http: [() => import("highlight.js/lib/languages/http")],
  ini: [() => import("highlight.js/lib/languages/ini"), "toml", "env"],
  java: [() => import("highlight.js/lib/languages/java")],
  javascript: [() => import("highlight.js/lib/languages/javascript"), "js", "jsx", "mjs", "cjs"],
  json: [() => import("highlight.js/lib/languages/json"), "jsonc", "jsonl", "json5"],
  kotlin: [() => import("highlight.js/lib/languages/kotlin"), "kt"],
  lua: [() => import("highlight.js/lib/languages/lua")],
  makefile: [() => import("highlight.js/lib/languages/makefile"), "make"],
  markdown: [() => import("highlight.js/lib/languages/markdown"), "md"],
  nginx: [() => import("highlight.js/lib/languages/nginx")],
  perl: [() => import("highlight.js/lib/languages/perl"), "pl"],
  php: [() => import("highlight.js/lib/languages/php")],
  powershell: [() => import("highlight.js/lib/languages/powershell"), "ps1", "pwsh"],
  protobuf: [() => import("highlight.js/lib/languages/protobuf"), "proto"],
  python: [() => import("highlight.js/lib/languages/python"), "py", "python3"],
  r: [() => import("highlight.js/lib/languages/r")],
  ruby: [() => import("highlight.js/lib/languages/ruby"), "rb"],
  rust: [() => import("highlight.js/lib/languages/rust"), "rs"],
  scala: [() => import("highlight.js/lib/languages/scala")],
  sql: [() => import("highlight.js/lib/languages/sql"), "postgresql", "mysql", "sqlite"],
  swift: [() => import("highlight.js/lib/languages/swift")],
  typescript: [() => import("highlight.js/lib/languages/typescript"), "ts", "tsx"],
  vbnet: [() => import("highlight.js/lib/languages/vbnet"), "vb", "vba"],
  xml: [() => import("highlight.js/lib/languages/xml"), "html", "svg", "vue"],
  yaml: [() => import("highlight.js/lib/languages/yaml"), "yml"],
};

export function grammarOf(language: string) {
  const wanted = language.toLowerCase();
  for (const [name, [load, ...aliases]] of Object.entries(GRAMMARS)) {
    if (name === wanted || aliases.includes(wanted)) return { name, load };
  }
}
