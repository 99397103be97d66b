import type { Strings } from "../translation.ts";

export const common = {
  cancel: ["Cancel", "キャンセル"],
  save: ["Save", "保存"],
  retry: ["Try again", "再試行"],
  loading: ["Loading…", "読み込み中…"],
  copy: ["Copy", "コピー"],
  copied: ["Copied", "コピーしました"],
  notCopied: ["The browser did not allow copying", "ブラウザーの制限によりコピーできませんでした"],
  toLatest: ["Jump to the latest", "最新の位置へ移動"],
} satisfies Strings;

export const error = {
  unreachable: ["Roost cannot be reached", "Roost に接続できません"],
  unreachableHint: [
    "Check your connection, and that the server is running.",
    "ネットワーク接続と、サーバーが起動しているかどうかを確認してください。",
  ],
  refused: ["The request was not accepted", "リクエストを受け付けられませんでした"],
  server: ["The server ran into a problem", "サーバーで問題が発生しました"],
  unexpected: ["Something went wrong", "問題が発生しました"],
  noPage: ["There is no such page", "ページが見つかりません"],
  noPageHint: [
    "Check the address, or go back to your Sessions.",
    "URL を確認するか、Session 一覧に戻ってください。",
  ],
} satisfies Strings;
