import type { Strings } from "../translation.ts";

export const source = {
  mcp: ["MCP server", "MCP サーバー"],
  skill: ["Skill", "Skill"],
  sandbox: ["Sandbox", "Sandbox"],
  fn: ["Function", "Function"],
  client: ["App", "アプリ"],
  builtin: ["Roost", "Roost"],
} satisfies Strings;

export const call = {
  name: ["Tool call: {{tool}}", "Tool の呼び出し：{{tool}}"],
  preparing: ["Preparing", "準備中"],
  running: ["Running", "実行中"],
  awaiting: ["Awaiting approval", "承認待ち"],
  asking: ["Awaiting an answer", "回答待ち"],
  dispatched: ["Waiting for the app", "アプリの応答待ち"],
  completed: ["Completed", "完了"],
  failed: ["Failed", "失敗"],
  denied: ["Denied", "拒否済み"],
  stopped: ["Not run", "未実行"],
  arguments: ["Arguments", "引数"],
  editedArguments: ["Arguments, as changed and allowed", "変更して許可された引数"],
  original: ["The model's original arguments, which did not run", "モデルの元の引数（未実行）"],
  copyOriginal: ["Copy the original arguments", "元の引数をコピー"],
  noArguments: ["None", "なし"],
  result: ["Result", "結果"],
  excerpt: [
    "The result was long, so the model was given an excerpt",
    "結果が長いため、モデルには抜粋を渡しました",
  ],
  saveWhole: ["Download the whole result", "全文をダウンロード"],
  saveKept: ["Download the part that was kept", "保存された部分をダウンロード"],
  noResult: ["Empty", "なし"],
  image: ["Image shown to the model", "モデルに渡した画像"],
  noImage: ["The image could not be loaded", "画像を読み込めませんでした"],
  copyArguments: ["Copy arguments", "引数をコピー"],
  copyResult: ["Copy result", "結果をコピー"],
  events: ["Show its Events", "関連する Event を表示"],
  hidden: ["An invisible character", "目に見えない文字"],
  allowedBy: ["Allowed by {{name}}", "許可：{{name}}"],
  editedBy: ["Allowed with changed arguments by {{name}}", "引数を変更して許可：{{name}}"],
  deniedBy: ["Denied by {{name}}", "拒否：{{name}}"],
  onBehalfOf: ["{{name}} on behalf of {{person}}", "{{name}}（{{person}} の代理）"],
  anApp: ["an API client", "API クライアント"],
  expired: ["Denied, because nobody decided in time", "期限までに判断されなかったため、拒否されました"],
} satisfies Strings;

export const appFailure = {
  client_gone: ["The app left before it answered.", "結果を返す前に、アプリが切断されました。"],
  ack_timeout: ["The app did not take the call in time.", "アプリが時間内に呼び出しを受け付けませんでした。"],
  result_timeout: [
    "The app took the call, but gave no result in time.",
    "アプリは呼び出しを受け付けましたが、時間内に結果を返しませんでした。",
  ],
  run_gone: ["The Run ended before the app answered.", "アプリが結果を返す前に、Run が終了しました。"],
} satisfies Strings;

export const approval = {
  allow: ["Allow", "許可"],
  deny: ["Deny…", "拒否…"],
  denyTitle: ["Deny {{tool}}?", "{{tool}} の実行を拒否しますか？"],
  confirmDeny: ["Deny", "拒否"],
  reason: ["Reason", "理由"],
  reasonHint: [
    "Optional. The Agent reads it and may repeat it to the user. It goes on without this call.",
    "任意。Agent はこの理由を読み、ユーザーにそのまま伝えることがあります。呼び出しは行わずに処理を続けます。",
  ],
  edit: ["Edit arguments…", "引数を編集…"],
  editTitle: ["Edit the arguments of {{tool}}", "{{tool}} の引数を編集"],
  json: ["Arguments as JSON", "引数（JSON）"],
  jsonHint: [
    "These take the place of all the model's arguments. The Agent is told of the change.",
    "モデルが指定した引数全体を、この内容で置き換えます。変更したことは Agent に伝わります。",
  ],
  willRun: ["What will run", "実行される内容"],
  noPreview: ["Nothing, until the JSON above is mended.", "上の JSON を修正すると表示されます。"],
  confirmEdit: ["Allow with these", "この引数で許可"],
  forSession: ["Allow for this Session…", "この Session では常に許可…"],
  forSessionTitle: [
    "Allow {{tool}} for the rest of this Session?",
    "この Session で {{tool}} を常に許可しますか？",
  ],
  whateverArguments: [
    "Its later calls run without asking anyone, whatever their arguments.",
    "以降の呼び出しは、引数の内容にかかわらず、誰の確認もなしに実行されます。",
  ],
  forSessionHint: [
    "This call runs now. Others that are already waiting still need a decision. You can revoke this above the Session's message box.",
    "この呼び出しはすぐに実行されます。すでに承認待ちのほかの呼び出しには、個別の判断が必要です。常時許可は、Session のメッセージ欄の上から取り消せます。",
  ],
  confirmForSession: ["Allow for this Session", "常に許可"],
  conditionMet: [
    "Approval is required because this condition is true",
    "次の条件に当てはまるため、承認が必要です",
  ],
  conditionFailed: [
    "Approval is required because this condition could not be evaluated",
    "次の条件を評価できなかったため、承認が必要です",
  ],
  deadline: ["Denied if nobody decides by", "承認の期限："],
  settled: ["Too late: this call was already settled", "この呼び出しはすでに処理されています"],
} satisfies Strings;

export const editFlaw = {
  syntax: ["This is not valid JSON. {{detail}}", "JSON の形式が正しくありません。{{detail}}"],
  notObject: [
    "The arguments must be a JSON object, between { and }.",
    "引数は { と } で囲んだ JSON オブジェクトにしてください。",
  ],
  repeated: [
    "The key {{detail}} appears twice in one object. Keep one.",
    "キー {{detail}} が同じオブジェクト内で重複しています。1 つにしてください。",
  ],
  inexact: [
    "The number {{detail}} would be rounded before it ran. Use fewer digits.",
    "数値 {{detail}} は実行時に丸められてしまいます。桁数を減らしてください。",
  ],
} satisfies Strings;

export const waived = {
  allowance: [
    "Needed no approval: the Tool was allowed for this Session",
    "この Session で常に許可されていたため、承認を省略しました",
  ],
  condition: [
    "Needed no approval: its rule's condition was false",
    "承認を求める条件に当てはまらないため、承認を省略しました",
  ],
} satisfies Strings;

export const allowances = {
  title: ["Tools allowed for this Session", "この Session で常に許可している Tool"],
  count_one: ["{{count}} Tool always allowed", "常に許可：{{count}} 件"],
  count_other: ["{{count}} Tools always allowed", "常に許可：{{count}} 件"],
  lead: [
    "These run without approval, whatever their arguments. Once one is revoked, its next call asks again.",
    "これらの Tool は、引数にかかわらず承認なしで実行されます。取り消すと、次の呼び出しから再び承認を求めます。",
  ],
  none: ["None is left", "常に許可している Tool はありません"],
  noneHint: ["Every Tool follows its Policy again.", "すべての Tool が、それぞれの Policy に従います。"],
  revoke: ["Revoke", "取り消す"],
  revokeOf: ["Revoke {{tool}}", "{{tool}} の常時許可を取り消す"],
  revokeDone: ["Revoked for {{tool}}", "{{tool}} の常時許可を取り消しました"],
} satisfies Strings;
