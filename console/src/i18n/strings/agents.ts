import type { Strings } from "../translation.ts";

export const agents = {
  title: ["Agents", "Agent 一覧"],
  one: ["Agent", "Agent"],
  lead: [
    "An Agent is a model with instructions and Tools. Publish it, and anyone here can start a Session with it.",
    "Agent は、モデルに指示と Tool を組み合わせたものです。公開すると、この Workspace の誰でも Session を開始できます。",
  ],
  new: ["New Agent", "新しい Agent"],
  search: ["Search by name or ID", "名前または ID で検索"],
  noMatchHint: [
    "Try part of the name, or the Agent's ID.",
    "名前の一部、または Agent の ID で検索してください。",
  ],
  empty: ["No Agents yet", "Agent はまだありません"],
  emptyHint: [
    "Create one, choose its model, and publish it.",
    "Agent を作成し、モデルを選んで公開しましょう。",
  ],
  gone: ["There is no such Agent", "Agent が見つかりません"],
  tabs: ["The Agent's pages", "Agent のページ"],
  config: ["Configuration", "設定"],
  start: ["Start a Session", "Session を開始"],
  rename: ["Rename…", "名前を変更…"],
  renameTitle: ["Rename the Agent", "Agent の名前を変更"],
  deleteText: [
    "Every version and every Session of this Agent is deleted for good, with their conversations, Volumes and Sandboxes. Runs in progress stop. Recorded usage stays.",
    "この Agent のすべてのバージョンと Session が、会話・Volume・Sandbox を含めて完全に削除されます。実行中の Run は停止します。記録済みの使用量は残ります。",
  ],
  deleteCounts: [
    "Versions: {{versions}} · Sessions: {{sessions}}",
    "バージョン {{versions}} 件・Session {{sessions}} 件",
  ],
  deleted: ["The Agent was deleted", "Agent を削除しました"],
  instructions: ["Instructions", "指示"],
  instructionsLead: [
    "What the model reads before every conversation: its job, its tone, its rules.",
    "役割や口調、守るべきルールなど、モデルが会話の前に必ず読む内容です。",
  ],
  prompt: ["System prompt", "システムプロンプト"],
  unpublished: ["Not published", "未公開"],
  edited: ["Unpublished changes", "未公開の変更"],
  draft: ["Unpublished changes, saved in this browser", "未公開の変更があります（このブラウザーに保存済み）"],
  draftUnstored: [
    "This browser has no room for your changes. Publish before you reload.",
    "ブラウザーの容量不足で変更を保存できません。再読み込みの前に公開してください。",
  ],
  current: ["New Sessions use v{{version}}", "新しい Session は v{{version}} を使用します"],
  problems: ["Fields to fix: {{problems}}", "修正が必要な項目が {{problems}} 件あります"],
  review: ["Review", "変更を確認"],
  publish: ["Publish", "公開"],
  publishHint: [
    "New Sessions will use the new version. Existing ones keep theirs.",
    "公開後に開始する Session に適用されます。既存の Session には影響しません。",
  ],
  published: ["Published v{{version}}", "v{{version}} を公開しました"],
  discard: ["Discard", "破棄"],
  discardTitle: ["Discard your changes?", "変更を破棄しますか？"],
  discardText: ["These unpublished changes will be lost.", "次の未公開の変更は失われます。"],
  overtaken: ["v{{version}} was published while you were editing", "編集中に v{{version}} が公開されました"],
  overtakenHint: [
    "Your changes began from an older version. Publishing shows what they would undo, and asks first.",
    "この変更は古いバージョンをもとにしています。公開する前に、取り消される内容を確認できます。",
  ],
  overtakenText: [
    "Your version does not have the changes below, so publishing undoes them. They stay in the history.",
    "編集中の内容には次の変更が含まれていないため、このまま公開すると取り消されます。変更は履歴に残ります。",
  ],
  publishAnyway: ["Publish anyway", "このまま公開"],
  addTo: ["Add to an Agent", "Agent に追加"],
  addToHint: [
    "Its editor opens. Nothing changes until you publish.",
    "編集画面が開きます。公開するまでは反映されません。",
  ],
  added: ["Added. Publish to use it.", "追加しました。公開すると使えるようになります。"],
} satisfies Strings;

export const agentModel = {
  title: ["Model", "モデル"],
  provider: ["Provider", "プロバイダー"],
  max_tokens: ["Output limit", "最大出力トークン数"],
  max_tokensHint: ["Tokens in one reply, thinking included.", "1 回の応答の上限です。Thinking も含みます。"],
  context_window: ["Context window", "コンテキストウィンドウ"],
  context_windowHint: [
    "Tokens that the model can read at once. Left empty, it is looked up when you publish.",
    "モデルが一度に読めるトークン数です。空欄の場合は、公開時に自動で調べます。",
  ],
  automatic: ["Automatic", "自動"],
  images: ["Show images to the model", "モデルに画像を渡す"],
  imagesHint: [
    "Turn this off for a model that reads only text.",
    "テキスト専用のモデルではオフにしてください。",
  ],
  thinking: ["Thinking", "Thinking"],
  effort: ["Reasoning effort", "推論の深さ"],
  budget: ["Thinking budget", "Thinking の上限トークン数"],
  budgetHint: [
    "At least 1,024 tokens, and less than the output limit.",
    "1,024 以上、最大出力トークン数未満で指定してください。",
  ],
  default: ["The model's default", "モデルの既定値"],
  display: ["What is shown of its thinking", "Thinking の表示"],
  unlisted: [
    "The provider says that this model does not take this.",
    "プロバイダーの情報では、このモデルはこの設定に対応していません。",
  ],
  noTools: [
    "The provider says that this model cannot use Tools",
    "プロバイダーの情報では、このモデルは Tool を使えません",
  ],
  parameters: ["Sampling and extra parameters", "サンプリングと追加パラメーター"],
  temperature: ["Temperature", "温度（temperature）"],
  top_p: ["Top P", "累積確率（top_p）"],
  range: [
    "From 0 to {{max}}. Lower values give less varied replies.",
    "0〜{{max}} で指定します。小さいほど応答のばらつきが減ります。",
  ],
  extra_body: ["Extra parameters (JSON)", "追加パラメーター（JSON）"],
  extra_bodyHint: [
    "Added to the body of each request. Anyone who can read the Agent sees them, so put no secret here.",
    "各リクエストの本文に追加されます。Agent を閲覧できる人には見えるため、シークレットは入れないでください。",
  ],
  test: ["Test these settings", "この設定でテスト"],
  testHint: [
    "Sends one short message with a Tool. It costs a few tokens.",
    "Tool 付きの短いメッセージを 1 件送信します。トークンをわずかに消費します。",
  ],
} satisfies Strings;

export const agentFallbacks = {
  title: ["Fallback models", "フォールバックモデル"],
  lead: [
    "Tried in order when a provider is down, limited or out of quota, or has retired the model.",
    "プロバイダーの障害、レート制限、利用枠の超過、モデルの提供終了のときに、上から順に使われます。",
  ],
  add: ["Add a fallback model", "フォールバックモデルを追加"],
  one: ["Fallback {{number}}", "フォールバック {{number}}"],
  earlier: ["Move {{name}} up", "{{name}} を上へ移動"],
  later: ["Move {{name}} down", "{{name}} を下へ移動"],
} satisfies Strings;

export const agentDisplay = {
  summarized: ["A summary", "要約"],
  updates: ["Notes between Tool calls", "Tool 呼び出しの合間の経過報告"],
} satisfies Strings;

export const agentThinking = {
  adaptive: ["Adaptive", "モデルに任せる"],
  between_tools: ["Between Tool calls", "Tool 呼び出しの合間のみ"],
  enabled: ["With a budget", "上限を指定"],
  disabled: ["Off", "オフ"],
} satisfies Strings;

export const agentEffort = {
  none: ["None", "なし"],
  minimal: ["Minimal", "最小"],
  low: ["Low", "低"],
  medium: ["Medium", "中"],
  high: ["High", "高"],
  xhigh: ["Extra high", "特に高い"],
  max: ["Maximum", "最大"],
} satisfies Strings;

export const policy = {
  allow: ["Allow", "許可"],
  require_approval: ["Require approval", "承認を求める"],
  deny: ["Deny", "拒否"],
} satisfies Strings;

export const policyHint = {
  allow: ["Runs at once", "すぐに実行します"],
  require_approval: ["Each call waits for a person", "呼び出しのたびに人の承認を待ちます"],
  deny: ["Hidden from the model", "モデルには見せません"],
} satisfies Strings;

export const agentTools = {
  defaultPolicy: ["Default Policy", "既定の Policy"],
  defaultHint: [
    "For every Tool without its own, including any added later.",
    "個別に指定していない Tool と、今後追加される Tool に適用されます。",
  ],
  default: ["Default ({{policy}})", "既定（{{policy}}）"],
  policyOf: ["Policy for {{name}}", "{{name}} の Policy"],
  conditionOf: ["Condition for {{name}}", "{{name}} で承認を求める条件"],
  conditionHint: [
    "Optional, in CEL. A call runs without approval only if this is false. Left empty, every call asks.",
    "任意。CEL で記述します。結果が false の呼び出しだけが承認なしで実行されます。空欄の場合は毎回承認を求めます。",
  ],
  unlisted: [
    "No Tool of this name is offered now, so this Policy has no effect.",
    "この名前の Tool は現在提供されていないため、この Policy は適用されません。",
  ],
  modelName: [
    "This is the name that the model sees, and cannot be published. Return it to Default, and set the Policy for {{name}}.",
    "これはモデル向けの名前のため、このままでは公開できません。既定に戻し、{{name}} の Policy を指定してください。",
  ],
  search: ["Find a Tool", "Tool を検索"],
  shown: ["Showing {{shown}} of {{all}}.", "{{all}} 件中 {{shown}} 件を表示しています。"],
  byName: ["Set a Policy by a Tool's name", "Tool 名を入力して Policy を指定"],
  name: ["Tool name", "Tool 名"],
} satisfies Strings;

export const agentGrant = {
  nameHint: ["The model sees it in each Tool's name.", "Tool 名の一部としてモデルに渡されます。"],
  unnamed: ["Unnamed", "名前なし"],
  remove: ["Remove {{name}}", "{{name}} を外す"],
  limits: ["Network and time limit ({{network}})", "ネットワークと制限時間（{{network}}）"],
  network: ["Network", "ネットワーク"],
  hosts: ["Hosts", "ホスト"],
  hostsHint: [
    "One on each line, such as pypi.org or *.example.com.",
    "pypi.org や *.example.com のように、1 行に 1 つ入力します。",
  ],
  timeout: ["Time limit in seconds", "制限時間（秒）"],
  timeoutHint: [
    "From 1 to 300, or empty for the default.",
    "1〜300 で指定します。空欄の場合は既定値になります。",
  ],
  credentials: ["Origins that get a Credential", "Credential を送るオリジン"],
  credentialsHint: [
    "One on each line. Requests to these carry the Credential in the Session's Vaults.",
    "1 行に 1 つ入力します。これらへのリクエストには、Session の Vault にある Credential が付きます。",
  ],
} satisfies Strings;

export const agentNetwork = {
  none: ["No access", "接続不可"],
  allowlist: ["Only some hosts", "指定したホストのみ"],
  unrestricted: ["Any public address", "すべての公開アドレス"],
} satisfies Strings;

export const agentMcp = {
  title: ["MCP servers", "MCP サーバー"],
  lead: ["Tools from other services.", "外部サービスの Tool を使えるようにします。"],
  add: ["Add an MCP server", "MCP サーバーを追加"],
  remote: ["A server at a URL", "URL を指定して追加"],
  starter: ["Roost's starter Tools", "Roost のスターター Tool"],
  url: ["Server URL", "サーバーの URL"],
  vault: ["Connect with a Vault", "接続に使う Vault"],
  vaultHint: [
    "Only to list the Tools here. Each Session brings its own Vaults.",
    "Tool 一覧の取得にだけ使います。Session で使う Vault は開始時に選びます。",
  ],
  noVault: ["None", "使用しない"],
  connect: ["Connect and list Tools", "接続して Tool を取得"],
  found: ["Connected. Tools: {{tools}}", "接続しました。Tool は {{tools}} 件です"],
  failed: ["The Tools could not be listed", "Tool を取得できませんでした"],
  partial: ["Some Tools cannot be used", "一部の Tool は使用できません"],
} satisfies Strings;

export const agentPackages = {
  skills: ["Skills", "Skill"],
  skillsLead: [
    "Know-how that the Agent reads when a task calls for it.",
    "Agent が必要に応じて読む手順書や資料です。",
  ],
  addSkill: ["Add a Skill", "Skill を追加"],
  skillUpload: ["Upload a new Skill…", "新しい Skill をアップロード…"],
  functions: ["Functions", "Function"],
  functionsLead: [
    "Code that Roost runs on the Session Volume, such as files and Python.",
    "ファイル操作や Python など、Roost が Session Volume 上で実行するコードです。",
  ],
  addFunction: ["Add a Function", "Function を追加"],
  functionUpload: ["Upload a new Function…", "新しい Function をアップロード…"],
  platform: ["{{name}} (built in)", "{{name}}（組み込み）"],
  latest: ["Always the latest", "常に最新版"],
  latestHint: ["Each Session keeps the one it starts with", "各 Session は開始時点の版を使い続けます"],
} satisfies Strings;

export const agentSandbox = {
  title: ["Sandboxes", "Sandbox"],
  lead: [
    "An isolated Linux for each Session, in which the Agent runs commands.",
    "Agent がコマンドを実行する、Session ごとに隔離された Linux 環境です。",
  ],
  add: ["Add a Sandbox", "Sandbox を追加"],
  release: ["Environment", "環境"],
  unavailable: ["This server cannot run Sandboxes", "このサーバーでは Sandbox を実行できません"],
  exec: ["Runs a shell command.", "シェルコマンドを実行します。"],
  copy_attachment: ["Copies an attachment into the Sandbox.", "添付ファイルを Sandbox にコピーします。"],
  attach: ["Attaches a file of the Sandbox to the conversation.", "Sandbox のファイルを会話に添付します。"],
  copy_from_volume: ["Copies from the Session Volume.", "Session Volume からコピーします。"],
  copy_to_volume: ["Copies to the Session Volume.", "Session Volume へコピーします。"],
} satisfies Strings;

export const agentForms = {
  title: ["Ask a person", "人への質問"],
  lead: [
    "The kinds of question that the Agent may put in a form.",
    "Agent がフォームで使える質問の種類を選びます。",
  ],
  select: ["Choices", "選択肢"],
  text: ["Free text", "自由入力"],
  confirm: ["Yes or no", "はい／いいえ"],
  custom: ["Custom widget", "カスタムウィジェット"],
  addCustom: ["Add a custom widget", "カスタムウィジェットを追加"],
  customHint: ["Only your own app can draw it", "独自のアプリでのみ表示できます"],
  id: ["Widget ID", "ウィジェット ID"],
  description: ["Description for the model", "モデル向けの説明"],
  props: ["Props (JSON Schema)", "プロパティ（JSON Schema）"],
  answer: ["Answer (JSON Schema)", "回答（JSON Schema）"],
} satisfies Strings;

export const agentSession = {
  title: ["In each Session", "Session の機能"],
  attachments: ["Attachments", "添付ファイル"],
  attachmentsHint: [
    "People can send files and images with a message.",
    "メッセージにファイルや画像を添付できます。",
  ],
  data: ["The Volume's Data area", "Volume の Data 領域"],
  dataHint: [
    "Files in /volume/data last as long as the Session. Needs a Function.",
    "/volume/data のファイルは Session を削除するまで残ります。Function が必要です。",
  ],
  naming: ["The Agent names the Session", "Agent によるラベル付け"],
  never: ["Never", "しない"],
  empty: ["While it has no Label", "ラベルが空のときだけ"],
  until_user_edits: ["Until a person names it", "人がラベルを付けるまで"],
} satisfies Strings;

export const agentProblem = {
  name: [
    "Use 1 to 32 lowercase letters, digits and hyphens.",
    "半角の英小文字・数字・ハイフンで、1〜32 文字にしてください。",
  ],
  reserved: ["This name is reserved.", "この名前は予約されています。"],
  taken: ["Another one has this name.", "この名前はすでに使われています。"],
  host: [
    "“{{host}}” is not a host name. Leave out https://, the port and the path.",
    "「{{host}}」はホスト名ではありません。https:// やポート、パスは含めないでください。",
  ],
  widgetId: [
    "Use 1 to 64 lowercase letters, digits, hyphens and underscores.",
    "半角の英小文字・数字・ハイフン・アンダースコアで、1〜64 文字にしてください。",
  ],
  range: ["Enter a number from 0 to {{max}}.", "0〜{{max}} の数値を入力してください。"],
  schema: ["This is not a JSON object.", "JSON オブジェクトとして読み取れません。"],
} satisfies Strings;

export const agentVersions = {
  title: ["Versions", "バージョン履歴"],
  latest: ["Latest", "最新"],
  changes: ["Changes", "変更点"],
  publishedAt: ["Published", "公開日時"],
  first: ["The first version", "最初のバージョン"],
  same: ["No differences", "変更なし"],
  empty: ["Nothing is published yet", "公開済みのバージョンはありません"],
  emptyHint: [
    "Each time you publish, a version is added here.",
    "公開するたびに、ここにバージョンが追加されます。",
  ],
  gone: ["There is no such version", "バージョンが見つかりません"],
  goneHint: ["Choose one under Versions.", "バージョン履歴から選んでください。"],
  compare: ["Compare with", "比較するバージョン"],
  against: ["Compared with v{{version}}", "v{{version}} と比較"],
  json: ["As JSON, for the API", "API 用の JSON"],
  restore: ["Publish again…", "再公開…"],
  restoreTitle: ["Publish v{{version}} again?", "v{{version}} を再公開しますか？"],
  restoreText: [
    "It becomes a new version, which differs from v{{version}} as shown. Existing Sessions keep theirs.",
    "新しいバージョンとして公開します。v{{version}} からの変更点は次のとおりです。既存の Session には影響しません。",
  ],
  restoreOvertaken: [
    "Another version was just published. Check the differences again.",
    "別のバージョンが公開されました。変更点をもう一度確認してください。",
  ],
  mcp: ["MCP server", "MCP サーバー"],
  package: ["Package", "パッケージ"],
  on: ["On", "オン"],
  off: ["Off", "オフ"],
} satisfies Strings;
