import type { Strings } from "../translation.ts";

export const inbox = {
  title: ["Inbox", "受信トレイ"],
  lead: [
    "Every approval and form that waits in this Workspace, the nearest deadline first.",
    "この Workspace で対応を待っている承認とフォームを、期限の近い順に表示します。",
  ],
  count_one: ["{{count}} waiting", "対応待ち {{count}} 件"],
  count_other: ["{{count}} waiting", "対応待ち {{count}} 件"],
  none: ["Nothing is waiting", "対応待ちはありません"],
  noneHint: [
    "When an Agent needs an approval or an answer, it appears here.",
    "Agent が承認や回答を必要とすると、ここに自動で表示されます。",
  ],
  stale: ["Not up to date. Trying again…", "更新できません。再試行中…"],
  clear: ["Clear settled", "対応済みを消去"],
  open: ["Open the Session", "Session を開く"],
  agent: ["Agent", "Agent"],
  left: ["{{time}} left", "残り {{time}}"],
  due: ["Time is up", "期限切れ"],
  asked: ["Arguments before your edit", "編集前の引数"],
  allow: ["You allowed it", "許可しました"],
  edited: ["You allowed it as edited", "編集した引数で許可しました"],
  deny: ["You denied it", "拒否しました"],
  replied: ["You responded", "応答しました"],
  settled: ["No longer waiting", "対応は不要になりました"],
} satisfies Strings;
