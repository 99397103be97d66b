import type { Strings } from "../translation.ts";

export const conversation = {
  empty: ["Start the conversation", "会話を始めましょう"],
  emptyHint: [
    "You can steer the Agent while it works, or stop it at any time.",
    "Agent の処理中も、追加の指示を送ったり、停止したりできます。",
  ],
  sent: ["Sent to the Agent", "送信した内容"],
  anApp: ["API client", "API クライアント"],
  reply: ["Reply", "応答"],
  thinking: ["Thinking", "Thinking"],
  queued: ["Queued: the Agent reads this at its next step", "順番待ち：Agent が次のステップで読みます"],
  working: ["The Agent is working…", "Agent が処理しています…"],
  waiting_one: ["{{count}} call is waiting for your decision", "{{count}} 件の呼び出しに判断が必要です"],
  waiting_other: ["{{count}} calls are waiting for your decision", "{{count}} 件の呼び出しに判断が必要です"],
  asking: ["The Agent is waiting for an answer", "Agent が回答を待っています"],
  summarized: ["The earlier conversation was summarized", "これまでの会話を要約しました"],
  summary: ["Summary", "要約"],
  summaryHint: [
    "From here on, the model reads this summary in place of the older messages. They all stay in this Session.",
    "ここから先、モデルは古いメッセージの代わりにこの要約を読みます。元のメッセージはすべてこの Session に残ります。",
  ],
  problem: ["A problem came up during the Run", "Run の途中で問題が発生しました"],
  image: ["Image", "画像"],
  copyReply: ["Copy reply", "応答をコピー"],
  copyCode: ["Copy code", "コードをコピー"],
} satisfies Strings;

export const marker = {
  stopped: ["The Run was stopped", "Run を停止しました"],
  retried: ["The Run was retried", "Run を再試行しました"],
  allowance_granted: [
    "{{tool}} is allowed from here on, whatever its arguments",
    "ここから先、{{tool}} は引数にかかわらず承認なしで実行されます",
  ],
  allowance_revoked: ["{{tool}} asks for approval again", "ここから先、{{tool}} は再び承認を求めます"],
  summarizing: ["Summarizing the earlier conversation…", "これまでの会話を要約しています…"],
  trimmed: [
    "The conversation is too long for the model, so earlier parts are left out from here on",
    "会話がモデルの上限を超えたため、ここから先は古い内容を省いてモデルに渡します",
  ],
  max_tokens: [
    "The reply was cut off at the output limit",
    "出力の上限に達したため、応答は途中で終了しました",
  ],
  refusal: ["The model declined to go on", "モデルが応答を拒否しました"],
  empty: ["The model gave an empty reply", "モデルの応答は空でした"],
} satisfies Strings;

export const run = {
  retry: ["Retry", "再試行"],
  reason: ["Reason given:", "拒否の理由："],
  fallback: ["Written by the fallback model {{model}}", "フォールバックモデル {{model}} が応答しました"],
  noImages: ["The model cannot read the conversation's images", "このモデルは会話内の画像を読めません"],
  tokens: ["{{input}} tokens in · {{output}} out", "入力 {{input}} · 出力 {{output}} トークン"],
  tokensCached: [
    "{{input}} tokens in ({{cached}} cached) · {{output}} out",
    "入力 {{input}}（キャッシュ {{cached}}）· 出力 {{output}} トークン",
  ],
} satisfies Strings;

export const announce = {
  message: ["New message from {{name}}.", "{{name}} からの新しいメッセージです。"],
  approval: ["{{tool}} needs a decision.", "{{tool}} の実行に承認が必要です。"],
  allow: ["The call may go ahead.", "呼び出しが許可されました。"],
  deny: ["The call will not run.", "呼び出しは実行されません。"],
  form: ["A form has opened above the message box.", "メッセージ欄の上にフォームが開きました。"],
  run_completed: ["The Agent has replied.", "Agent の応答が届きました。"],
  run_failed: [
    "The Run ended in an error. You can retry it.",
    "Run がエラーで終了しました。再試行できます。",
  ],
  run_cancelled: ["The Agent has stopped.", "Agent が処理を中止しました。"],
} satisfies Strings;

export const composer = {
  message: ["Message", "メッセージ"],
  steer: ["Add an instruction", "追加の指示を入力"],
  send: ["Send", "送信"],
  sending: ["Sending…", "送信中…"],
  stop: ["Stop", "停止"],
  keys: ["Enter to send · Shift+Enter for a new line", "Enter で送信 · Shift+Enter で改行"],
  notSent: ["Your message was not sent", "メッセージを送信できませんでした"],
  notStopped: ["The Run could not be stopped", "Run を停止できませんでした"],
} satisfies Strings;

export const failure = {
  provider_auth: ["The model provider refused the API key", "モデルプロバイダーの認証に失敗しました"],
  provider_quota: ["The model provider's quota is used up", "モデルプロバイダーの利用枠を使い切りました"],
  provider_rate_limited: [
    "The model provider is limiting requests",
    "モデルプロバイダーのレート制限に達しました",
  ],
  provider_unavailable: ["The model provider is unavailable", "モデルプロバイダーが一時的に利用できません"],
  provider_unreachable: ["The model provider cannot be reached", "モデルプロバイダーに接続できません"],
  provider_refused: [
    "The model provider refused the request",
    "モデルプロバイダーがリクエストを拒否しました",
  ],
  provider_missing: [
    "This Agent's model provider no longer exists",
    "この Agent のモデルプロバイダーが見つかりません",
  ],
  model_not_found: ["The model was not found", "モデルが見つかりません"],
  bad_reply: ["The model's reply could not be read", "モデルの応答を解釈できませんでした"],
  output_limit: ["The model reached its output limit", "モデルの出力が上限に達しました"],
  context_overflow: ["The conversation is too long for the model", "会話がモデルの扱える長さを超えました"],
  model_call_limit: [
    "The Run reached its limit of model calls",
    "モデルの呼び出し回数が Run の上限に達しました",
  ],
  content_refused: [
    "The model or its content filter refused the input",
    "モデルまたはコンテンツフィルターが入力を拒否しました",
  ],
  safety_stop: [
    "The model provider stopped the Agent for safety",
    "モデルプロバイダーが安全上の理由で Agent を停止しました",
  ],
  tool_loop: ["The model kept making the same Tool call", "モデルが同じ Tool 呼び出しを繰り返しました"],
  budget_reached: [
    "The Run stopped because a budget is used up",
    "予算の上限に達したため、Run を停止しました",
  ],
  rate_missing: [
    "The Run stopped because its model has no price",
    "モデルの単価が未設定のため、Run を停止しました",
  ],
  storage: ["The server could not save the Run", "サーバーが Run を保存できませんでした"],
  restored: ["The server was restored from a backup", "サーバーがバックアップから復元されました"],
  internal: ["The Run failed", "Run が失敗しました"],
} satisfies Strings;

const WAIT: Strings[string] = ["Wait a moment, then retry.", "しばらく待ってから再試行してください。"];
const ASK: Strings[string] = [
  "Retry. If it fails again, ask your administrator to check the server's log.",
  "再試行してください。繰り返し失敗する場合は、管理者にサーバーログの確認を依頼してください。",
];

export const remedy = {
  provider_auth: [
    "Have the provider's API key replaced, then retry.",
    "プロバイダーの API キーを更新してから再試行してください。",
  ],
  provider_quota: [
    "Add credit or raise the limit at the provider, then retry.",
    "プロバイダー側で残高や上限を見直してから再試行してください。",
  ],
  provider_rate_limited: WAIT,
  provider_unavailable: WAIT,
  provider_unreachable: [
    "Check the provider's address and that it is running, then retry.",
    "プロバイダーの URL と稼働状況を確認してから再試行してください。",
  ],
  provider_refused: [
    "Check the Agent's model settings. A new version of the Agent needs a new Session.",
    "Agent のモデル設定を確認してください。新しいバージョンは、新しい Session から使われます。",
  ],
  provider_missing: [
    "Publish the Agent with another provider, then start a new Session.",
    "別のプロバイダーで Agent を公開し、新しい Session を開始してください。",
  ],
  model_not_found: [
    "Make the model available at the provider and retry, or start a new Session with another model.",
    "プロバイダー側でモデルを使えるようにして再試行するか、別のモデルで新しい Session を開始してください。",
  ],
  bad_reply: ["A retry often mends this.", "再試行すると解決することがあります。"],
  output_limit: ["Retry, or ask for less at a time.", "再試行するか、依頼を小さく分けてください。"],
  context_overflow: ["Start a new Session to go on.", "続けるには、新しい Session を開始してください。"],
  model_call_limit: [
    "Retry lets the Agent go on from where it was.",
    "再試行すると、Agent は続きから処理を再開します。",
  ],
  content_refused: [
    "What was refused is not sent again. Put it another way, or retry without it.",
    "拒否された内容は再送されません。表現を変えて送るか、その内容を除いたまま再試行してください。",
  ],
  safety_stop: [
    "Check what the Agent has done before you go on. Nothing was undone.",
    "続ける前に、Agent が行った処理を確認してください。実行済みの処理は取り消されていません。",
  ],
  tool_loop: [
    "Look at that call's result, and tell the Agent what to do instead.",
    "その呼び出しの結果を確認し、別の進め方を Agent に指示してください。",
  ],
  budget_reached: [
    "Once the budget is raised, the Agent can go on from where it was. No message is lost.",
    "予算を引き上げると、Agent は続きから処理を再開できます。送信したメッセージは失われません。",
  ],
  rate_missing: [
    "A cost limit applies, so the model needs a rate. An administrator can add one under Settings → Rates. Then retry.",
    "料金の上限があるため、モデルの単価が必要です。管理者が「設定」→「料金表」で追加してから、再試行してください。",
  ],
  storage: ASK,
  restored: [
    "The Run may have gone on after the backup was made. Check what it did before you retry.",
    "バックアップの後も Run が進んでいた可能性があります。実行済みの処理を確認してから再試行してください。",
  ],
  internal: ASK,
} satisfies Strings;

export const request = {
  title: ["What the model saw", "モデルに渡した内容"],
  lead: [
    "The request behind this reply, rebuilt from the log. Long values are shortened here. Copy and Download give the exact body.",
    "この応答のためにモデルへ送ったリクエストを、ログから再構成したものです。長い値は省略して表示しますが、コピーとダウンロードには全体がそのまま含まれます。",
  ],
  facts: ["Format: {{format}} · {{size}}", "形式：{{format}} · {{size}}"],
  moreItems: ["Show more items ({{left}} left out)", "さらに表示（{{left}} 件を省略中）"],
  moreText: ["Show more text ({{left}} characters left)", "続きを表示（残り {{left}} 文字）"],
  encoded: ["({{size}} of base64, not shown)", "（base64 のデータ {{size}} を省略）"],
  download: ["Download", "ダウンロード"],
  close: ["Close", "閉じる"],
} satisfies Strings;
