import type { Strings } from "../translation.ts";

export const search = {
  title: ["Search", "会話を検索"],
  lead: [
    "Find what people and Agents said, in any Session of this Workspace.",
    "この Workspace のすべての Session から、メッセージと応答を探します。",
  ],
  words: ["Words to find", "検索する語句"],
  submit: ["Search", "検索"],
  start: ["Search every conversation", "語句を入力して検索"],
  startHint: [
    'A message must have all the words. Put a phrase in "quotes". Case and character width are ignored.',
    'スペースで区切ると、すべての語を含むものを探します。語順も一致させるには " " で囲みます。大文字と小文字、全角と半角は区別しません。',
  ],
  results: ["Results", "検索結果"],
  found_one: ["{{count}} result", "{{count}} 件"],
  found_other: ["{{count}} results", "{{count}} 件"],
  foundSoFar_one: ["{{count}} result so far", "ここまでに {{count}} 件"],
  foundSoFar_other: ["{{count}} results so far", "ここまでに {{count}} 件"],
  more: ["Search further", "続きを検索"],
  user: ["Message", "メッセージ"],
  assistant: ["Reply", "応答"],
  none: ["Nothing was found", "該当するメッセージはありません"],
  noneHint: [
    "An English word must match whole. Thinking, Tool calls, files and replays are not searched.",
    "英単語は、単語全体が一致する必要があります。Thinking、Tool の呼び出し、ファイル、リプレイは検索の対象外です。",
  ],
  refused: ["That cannot be searched for", "この語句では検索できません"],
  refusedHint: [
    "Include a letter or a digit, and keep to {{most}} characters.",
    "記号以外の文字を含めて、{{most}} 文字以内で入力してください。",
  ],
} satisfies Strings;
