import type { Strings } from "../translation.ts";

export const common = {
  cancel: ["Cancel", "キャンセル"],
  save: ["Save", "保存"],
  retry: ["Try again", "再試行"],
  loading: ["Loading…", "読み込み中…"],
  copy: ["Copy", "コピー"],
  copied: ["Copied", "コピーしました"],
  notCopied: ["The browser did not allow copying", "ブラウザーの制限によりコピーできませんでした"],
  done: ["Done", "完了"],
  create: ["Create", "作成"],
  add: ["Add", "追加"],
  delete: ["Delete", "削除"],
  saved: ["Saved", "保存しました"],
  name: ["Name", "名前"],
  created: ["Created", "作成日時"],
  required: ["Fill this in.", "入力してください。"],
  choose: ["Choose…", "選択…"],
  noOptions: ["Nothing to choose yet", "選択肢はまだありません"],
  chooseOne: ["Choose one.", "選択してください。"],
  chooseSome: ["Choose at least one.", "1 つ以上選択してください。"],
  more: ["Show more", "さらに表示"],
  actions: ["Actions", "操作"],
  actionsFor: ["Actions for {{name}}", "{{name}} の操作"],
  shownOnce: ["Copy it now. It will not be shown again.", "今すぐコピーしてください。再表示はできません。"],
  secretLost: [
    "It was created, but the answer was lost and cannot be shown again. Revoke it and create another.",
    "作成されましたが、通信が途切れたため表示できません。取り消してから、もう一度作成してください。",
  ],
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
