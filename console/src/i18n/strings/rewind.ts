import type { Strings } from "../translation.ts";

export const fork = {
  open: ["Fork from here", "ここから分岐"],
  title: ["Fork this Session", "Session の分岐"],
  leadMessage: [
    "A new Session starts with the conversation before this message, and the Agent answers the message anew. The original does not change.",
    "このメッセージより前の会話を引き継いだ新しい Session で、Agent があらためて応答します。元の Session は変わりません。",
  ],
  leadReply: [
    "A new Session starts with the conversation up to this reply, and waits for your next message. The original does not change.",
    "この応答までの会話を引き継いだ新しい Session で、続きのメッセージを送れます。元の Session は変わりません。",
  ],
  volume: [
    "The Volume is copied as it is now, not as it was at this message.",
    "Volume は、このメッセージの時点ではなく、現在の内容がコピーされます。",
  ],
  notCarried: [
    "Approvals, Vaults, Sandboxes and this Session's budget do not carry over. No earlier Tool call runs again.",
    "承認、Vault、Sandbox、この Session の予算は引き継がれません。過去の Tool の呼び出しが再実行されることはありません。",
  ],
  textHint: ["Edit it, or send it as it is.", "書き換えても、そのまま送ってもかまいません。"],
  textHintFiles: [
    "Edit it, or send it as it is. It keeps its files.",
    "書き換えても、そのまま送ってもかまいません。添付ファイルは引き継がれます。",
  ],
  version: ["Agent version", "Agent のバージョン"],
  notOlder: ["This Session's, or a newer one.", "この Session と同じか、より新しいものを選べます。"],
  onlyLatest: ["A fork of a replay uses the latest.", "リプレイからの分岐では、最新のバージョンを使います。"],
  ownVersion: ["This Session's version", "この Session のバージョン"],
  confirm: ["Create fork", "分岐を作成"],
  badge: ["Fork", "分岐"],
  marker: ["Forked here", "ここで分岐しました"],
  original: ["Open the original", "元の Session を開く"],
  originalGone: ["The original has been deleted", "元の Session は削除されています"],
} satisfies Strings;

export const replay = {
  open: ["Replay…", "リプレイ…"],
  title: ["Replay this Session", "Session のリプレイ"],
  lead: [
    "A version of the Agent gets the same messages in a new Session, and its replies are set beside these. The original does not change.",
    "選んだバージョンの Agent に、新しい Session で同じメッセージを送り、応答を並べて比較します。元の Session は変わりません。",
  ],
  costs: ["It calls the real model, at the real cost", "モデルを実際に呼び出すため、料金が発生します"],
  noTools: [
    "No Tool runs. A call gets the result that was recorded here, or an error if there is none.",
    "Tool は実行されません。呼び出しには記録済みの結果を返し、記録がなければエラーを返します。",
  ],
  confirm: ["Start replay", "リプレイを開始"],
  badge: ["Replay", "リプレイ"],
  note: [
    "This is a replay: it takes no messages, and runs no Tool. To go on from a message, fork there.",
    "リプレイにはメッセージを送れず、Tool も実行されません。会話を続けるには、続けたい位置から分岐してください。",
  ],
  compare: ["See the comparison", "比較を見る"],
} satisfies Strings;

export const comparison = {
  tab: ["Comparison", "比較"],
  original: ["Original", "元の Session"],
  replayed: ["Replay", "リプレイ"],
  running: ["Replaying", "リプレイ中"],
  completed: ["Finished", "完了"],
  failed: ["Failed", "失敗"],
  cancelled: ["Stopped", "停止済み"],
  same: ["Every reply is the same", "すべての応答が一致しました"],
  sameSoFar: ["No difference so far", "ここまでに違いはありません"],
  wordsDiffer: [
    "The words differ, but the Tool calls are the same",
    "文面は異なりますが、Tool の呼び出しは同じです",
  ],
  wordsDifferSoFar: ["Only the words differ so far", "ここまでの違いは文面だけです"],
  callsDiffer: ["The Tool calls differ", "Tool の呼び出しが異なります"],
  goToFirst: ["First difference: step {{number}}", "最初の違い：ステップ {{number}}"],
  goToCalls: ["Calls differ: step {{number}}", "呼び出しの違い：ステップ {{number}}"],
  step: ["Step {{number}}", "ステップ {{number}}"],
  first: ["First difference", "最初の違い"],
  firstCalls: ["First difference in Tool calls", "呼び出しの最初の違い"],
  agrees: ["Same", "一致"],
  text: ["Words differ", "文面が異なる"],
  calls: ["Calls differ", "呼び出しが異なる"],
  noReply: ["No reply at this step", "このステップの応答はありません"],
  notYet: ["No reply yet…", "応答を待っています…"],
  notReached: ["The replay ended before this step", "このステップの前にリプレイが終了しました"],
  onlyFiles: ["(Files only)", "（添付ファイルのみ）"],
  stale: ["This comparison may be out of date", "比較を更新できません"],
  none: ["This Session is not a replay", "この Session はリプレイではありません"],
  noneHint: [
    "To compare it with a version of its Agent, choose Replay in Session actions.",
    "Agent の別のバージョンと比較するには、「Session の操作」から「リプレイ」を選んでください。",
  ],
} satisfies Strings;
