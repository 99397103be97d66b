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
  deniedBy: ["Denied by {{name}}", "拒否：{{name}}"],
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
    "Optional. The Agent reads it, and goes on without this call.",
    "任意。Agent は理由を読み、この呼び出しを行わずに処理を続けます。",
  ],
  deadline: ["Denied if nobody decides by", "承認の期限："],
  settled: ["Too late: this call was already settled", "この呼び出しはすでに処理されています"],
} satisfies Strings;
