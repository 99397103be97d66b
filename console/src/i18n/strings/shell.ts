import type { Strings } from "../translation.ts";

export const shell = {
  navigation: ["Main", "メイン"],
  menu: ["Menu", "メニュー"],
  recent: ["Recent", "最近の Session"],
  account: ["Account", "アカウント"],
  language: ["Language", "言語"],
  noWorkspace: ["You are not in a Workspace yet", "参加している Workspace がありません"],
  noWorkspaceHint: [
    "Ask an administrator to add you to one.",
    "管理者に Workspace への追加を依頼してください。",
  ],
} satisfies Strings;
