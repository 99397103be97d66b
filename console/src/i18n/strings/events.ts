import type { Strings } from "../translation.ts";

export const events = {
  allTypes: ["All types", "すべての種類"],
  types_one: ["{{count}} type", "{{count}} 種類"],
  types_other: ["{{count}} types", "{{count}} 種類"],
  count_one: ["{{shown}} Event", "{{shown}} 件"],
  count_other: ["{{shown}} Events", "{{shown}} 件"],
  countOf: ["{{shown}} of {{all}}", "{{all}} 件中 {{shown}} 件"],
  follow: ["Follow live", "最新を追う"],
  copyShown: ["Copy the listed Events as JSON", "表示中の Event を JSON でコピー"],
  copyJson: ["Copy JSON", "JSON をコピー"],
  copyLink: ["Copy link", "リンクをコピー"],
  ofCall: ["Events of the call {{name}}", "{{name}} の呼び出しの Event"],
  onlyCall: ["Only this call", "この呼び出しで絞り込む"],
  toCall: ["Show in Conversation", "会話で表示"],
  showAll: ["Show all Events", "すべての Event を表示"],
  none: ["No Event matches", "該当する Event はありません"],
  noneHint: [
    "Any that matches will appear here as it happens.",
    "条件に合う Event が発生すると、ここに表示されます。",
  ],
  missing: ["This Session has no Event {{seq}}", "この Session に Event {{seq}} はありません"],
} satisfies Strings;
