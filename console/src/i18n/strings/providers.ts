import type { Strings } from "../translation.ts";

export const providers = {
  title: ["Model providers", "モデルプロバイダー"],
  lead: [
    "Where this Workspace's Agents get their models.",
    "この Workspace の Agent が使うモデルの接続先です。",
  ],
  empty: ["No model providers yet", "モデルプロバイダーはまだありません"],
  emptyHint: [
    "An Agent needs one before it can reply.",
    "Agent が応答するには、モデルプロバイダーが必要です。",
  ],
  add: ["Add a provider", "プロバイダーを追加"],
  close: ["Close", "閉じる"],
  provider: ["Provider", "プロバイダー"],
  embedded: ["Embedded model", "内蔵モデル"],
  other: ["Other", "その他"],
  onServer: ["Runs on the Roost server", "Roost のサーバー上で動作"],
  description: ["Description", "説明"],
  format: ["API format", "API 形式"],
  baseUrl: ["Base URL", "ベース URL"],
  baseUrlInvalid: [
    "Enter a URL that begins with https:// or http://, with no #.",
    "https:// または http:// で始まる URL を入力してください（# は使えません）。",
  ],
  ollamaHint: [
    "In Ollama's settings, set the context length to 32k or more. Its default can be too short for Tools.",
    "Ollama の設定で、コンテキスト長を 32k 以上にしてください。初期値では Tool を使うのに足りないことがあります。",
  ],
  lmStudioHint: [
    "Start the server in LM Studio's Developer tab, and load a model with a context length of 32k or more.",
    "LM Studio の Developer タブでサーバーを起動し、コンテキスト長を 32k 以上にしてモデルを読み込んでください。",
  ],
  otherHint: [
    "As the Roost server reaches it. It often ends in /v1.",
    "Roost のサーバーから見た URL です。多くの場合、末尾は /v1 です。",
  ],
  azureHint: [
    "The resource's endpoint, or a deployment's target URI, as Azure shows it.",
    "Azure に表示されるリソースのエンドポイント、またはデプロイのターゲット URI を貼り付けます。",
  ],
  azureFormatHint: [
    "Responses for GPT, Anthropic Messages for Claude, and Chat Completions for the rest.",
    "GPT は Responses、Claude は Anthropic Messages、それ以外は Chat Completions を選びます。",
  ],
  models: ["Models", "使うモデル"],
  bedrockOthers: ["Others (Chat Completions)", "その他（Chat Completions）"],
  vertexOthers: ["Gemini and others", "Gemini など"],
  bedrockRegion: [
    "Enter a region, such as us-east-1.",
    "ap-northeast-1 のようなリージョン名を入力してください。",
  ],
  vertexRegion: [
    "Enter global, or a region such as us-east5.",
    "global か、asia-northeast1 のようなリージョン名を入力してください。",
  ],
  project: ["Project ID", "プロジェクト ID"],
  projectInvalid: [
    "Enter the project's ID, such as my-project-123.",
    "my-project-123 のようなプロジェクト ID を入力してください。",
  ],
  ownUrl: ["Use a private endpoint or a gateway", "プライベートエンドポイントやゲートウェイを使う"],
  bedrockUrlHint: ["As the Roost server reaches it.", "Roost のサーバーから見た URL です。"],
  vertexUrlHint: [
    "It ends in /v1/projects/PROJECT/locations/LOCATION.",
    "末尾は /v1/projects/PROJECT/locations/LOCATION の形式にします。",
  ],
  azureModel: [
    "Azure lists no models here. Type your deployment's name.",
    "Azure ではモデルの一覧を取得できません。デプロイ名を入力してください。",
  ],
  bedrockModel: [
    "Bedrock lists no models here. Type a model's ID, or an inference profile's ID or ARN.",
    "Bedrock ではモデルの一覧を取得できません。モデル ID か、推論プロファイルの ID または ARN を入力してください。",
  ],
  vertexModel: [
    "Vertex AI lists no models here. Type a model's ID, with google/ before a Gemini model's.",
    "Vertex AI ではモデルの一覧を取得できません。モデル ID を入力してください。Gemini の場合は先頭に google/ を付けます。",
  ],
  headers: ["Extra headers", "追加ヘッダー"],
  headerNames: ["Headers: {{names}}", "ヘッダー：{{names}}"],
  headersHint: [
    "Optional. For a gateway that needs its own.",
    "任意。ゲートウェイが独自のヘッダーを必要とする場合に使います。",
  ],
  workspaceHeaderHint: [
    "A key that is not tied to one Anthropic workspace needs anthropic-workspace-id.",
    "Anthropic のワークスペースに紐づかないキーには、anthropic-workspace-id が必要です。",
  ],
  workspaceNeeded: [
    "This key needs an Anthropic workspace",
    "このキーには Anthropic のワークスペースの指定が必要です",
  ],
  workspaceAdvice: [
    "Add the header anthropic-workspace-id, with the workspace's ID (wrkspc_…) as its value.",
    "ヘッダー anthropic-workspace-id を追加し、値にワークスペースの ID（wrkspc_…）を入力してください。",
  ],
  headersText: [
    "These replace all the extra headers of {{name}}. Stored values cannot be shown, so enter each one that you keep.",
    "{{name}} の追加ヘッダーをすべて置き換えます。保存済みの値は表示できないため、残すヘッダーの値も入力し直してください。",
  ],
  savedUntested: [
    "Saved. Test the connection to check it.",
    "保存しました。「接続をテスト」で確認してください。",
  ],
  key: ["API key", "API キー"],
  keyHint: ["It is stored encrypted, and never shown again.", "暗号化して保存され、再表示はされません。"],
  keyFrom: [
    "Create one at {{site}}. It is stored encrypted, and never shown again.",
    "{{site}} で発行できます。暗号化して保存され、再表示はされません。",
  ],
  keyOptional: [
    "Leave it empty if the server needs none.",
    "サーバーがキーを必要としない場合は、空欄のままにします。",
  ],
  keyAgain: [
    "Stored keys and headers are never sent to a new address. Enter again those that it needs.",
    "保存済みのキーとヘッダーは、新しい URL には送信されません。必要なものをもう一度入力してください。",
  ],
  keyNeeded: ["This server needs an API key", "このサーバーには API キーが必要です"],
  keyInvalid: [
    "Paste the key. It has only ASCII letters, digits and symbols.",
    "キーを半角の英数字と記号で入力してください。",
  ],
  connect: ["Connect", "接続"],
  saveAnyway: ["Save anyway", "このまま保存"],
  awaitingRestart: [
    "Leave this page open. It goes on by itself.",
    "このページは開いたままにしてください。再起動すると自動で先に進みます。",
  ],
  test: ["Test the connection", "接続をテスト"],
  testAgain: ["Test again", "再テスト"],
  lists: ["Connected. Models listed: {{models}}", "接続できました。モデルは {{models}} 件です"],
  greet: ["Send a test message", "テストメッセージを送信"],
  greetHint: [
    "Only a reply shows that the key works and has credit. It costs a few tokens.",
    "キーが有効で残高があるかは、実際の応答で確認します。トークンをわずかに消費します。",
  ],
  answered: ["{{model}} answered", "{{model}} から応答がありました"],
  edit: ["Edit", "編集"],
  editTitle: ["Edit the provider", "プロバイダーを編集"],
  replaceKey: ["Replace the key", "キーを差し替え"],
  replaceKeyText: [
    "Every Session on {{name}} uses the new key from its next model call.",
    "{{name}} を使うすべての Session で、次のモデル呼び出しから新しいキーが使われます。",
  ],
  deleteTitle: ["Delete this provider?", "このプロバイダーを削除しますか？"],
  deleteText: [
    "{{name}} and its key will be deleted. Sessions that use it can never reply again, and its Agents need a new version with another provider.",
    "{{name}} とそのキーが削除されます。このプロバイダーを使う Session は応答できなくなり、Agent には別のプロバイダーで新しいバージョンを公開する必要があります。",
  ],
  model: ["Model", "モデル"],
  modelHint: ["Pick one from the list, or type its name.", "一覧から選ぶか、モデル名を入力します。"],
  modelMissing: ["Choose a model.", "モデルを選択してください。"],
  noModels: [
    "The provider lists no chat model. Download or load one there first.",
    "チャット用のモデルが見つかりません。先にプロバイダー側でモデルをダウンロードするか、読み込んでください。",
  ],
  tokens: ["{{tokens}} tokens", "{{tokens}} トークン"],
} satisfies Strings;

export const providerMethod = {
  api_key: ["API key", "API キー"],
  aws_access_key: ["AWS access key", "AWS アクセスキー"],
  google_service_account: ["Service account", "サービスアカウント"],
  azure_client_secret: ["Microsoft Entra ID app", "Microsoft Entra ID のアプリ"],
  server_identity: ["The server's own identity", "サーバー自身の ID"],
} satisfies Strings;

export const providerAuth = {
  method: ["Authentication", "認証方式"],
  serverIdentityHint: [
    "Its role or managed identity. Whoever runs Roost must list the base URL in ROOST_SERVER_IDENTITY_URLS.",
    "サーバーのロールやマネージド ID を使います。Roost の運用者が、ベース URL を ROOST_SERVER_IDENTITY_URLS に登録しておく必要があります。",
  ],
  api_key: providers.key,
  region: ["Region", "リージョン"],
  access_key_id: ["Access key ID", "アクセスキー ID"],
  secret_access_key: ["Secret access key", "シークレットアクセスキー"],
  session_token: ["AWS session token", "AWS セッショントークン"],
  sessionTokenHint: ["Only for temporary keys.", "一時的なキーの場合にだけ入力します。"],
  tenant_id: ["Tenant ID", "テナント ID"],
  client_id: ["Client ID", "クライアント ID"],
  client_secret: ["Client secret", "クライアントシークレット"],
  service_account: ["Key file (JSON)", "キーファイル（JSON）"],
  keyFileHint: [
    "Paste it, or choose the file. It is stored encrypted, and never shown again.",
    "内容を貼り付けるか、ファイルを選択します。暗号化して保存され、再表示はされません。",
  ],
  keyFileInvalid: [
    "Give the whole of a service account's JSON key file.",
    "サービスアカウントの JSON キーファイルの内容をすべて入力してください。",
  ],
  chooseKeyFile: ["Choose a file", "ファイルを選択"],
} satisfies Strings;

export const providerKind = {
  anthropic: ["Claude, with an API key", "API キーで Claude を使う"],
  openai: ["GPT, with an API key", "API キーで GPT を使う"],
  gemini: ["With an API key", "API キーで使う"],
  azure: ["With a key or Entra ID", "キーか Entra ID で接続"],
  bedrock: ["In your AWS account", "自社の AWS で使う"],
  vertex: ["In your Google Cloud", "Google Cloud で使う"],
  openRouter: ["Many models, one key", "1 つのキーで各社のモデル"],
  ollama: ["On your own machine", "手元のマシンで動かす"],
  lmStudio: ["On your own machine", "手元のマシンで動かす"],
  embedded: ["No account or key", "アカウントもキーも不要"],
  other: ["vLLM or a gateway", "vLLM やゲートウェイ"],
} satisfies Strings;

export const providerProblem = {
  bad_address: ["This address cannot be used", "このアドレスは使えません"],
  needs_allowing: ["Roost needs permission to reach this address", "このアドレスへの接続には許可が必要です"],
  no_such_host: ["The host was not found", "ホストが見つかりません"],
  unreachable: ["Nothing answers at this address", "このアドレスから応答がありません"],
  tls: ["A secure connection could not be made", "安全な接続を確立できませんでした"],
  key_refused: ["The API key was refused", "API キーが拒否されました"],
  no_credit: ["The key has no credit left", "このキーの残高または利用枠がありません"],
  unavailable: ["The provider is busy or failing", "プロバイダーが混雑しているか、障害が発生しています"],
  no_list: [
    "The server answered, but not with a list of models",
    "応答はありましたが、モデルの一覧を取得できません",
  ],
  not_running: ["The embedded model is not running", "内蔵モデルが動作していません"],
} satisfies Strings;

export const providerAdvice = {
  bad_address: [
    "Check the URL. Roost never connects to itself or to a link-local address, and takes no password in a URL.",
    "URL を確認してください。Roost 自身やリンクローカルアドレス、パスワードを含む URL には接続できません。",
  ],
  needs_allowing: [
    "Only the person who runs Roost can open a private or plain HTTP address such as {{place}}. Stop Roost with Ctrl+C, and from now on add this to the command that starts it:",
    "{{place}} のようなプライベートアドレスや HTTP への接続は、Roost を起動する人だけが許可できます。Ctrl+C で Roost を停止し、今後は起動コマンドに次のオプションを付けてください。",
  ],
  no_such_host: [
    "Check the URL's spelling, and that the Roost server is online.",
    "URL のつづりと、Roost のサーバーがネットワークに接続されているかを確認してください。",
  ],
  unreachable: [
    'Check that the model server is running, and its port. "localhost" means the machine that Roost runs on.',
    "モデルのサーバーが起動しているか、ポートが正しいかを確認してください。localhost は Roost が動いているマシンを指します。",
  ],
  tls: [
    "A server on your own machine usually takes http://. For any other, the cause is below: Roost may not trust its certificate authority (SSL_CERT_FILE), or a certificate may be faulty.",
    "手元のサーバーでは通常 http:// を使います。それ以外の場合は、下の詳細を確認してください。認証局が信頼されていない（SSL_CERT_FILE で指定します）か、証明書に不備がある可能性があります。",
  ],
  key_refused: [
    "Check that you copied all of it, that it is this provider's, and that it may list models.",
    "キー全体をコピーしたか、このプロバイダーのキーか、モデル一覧を取得する権限があるかを確認してください。",
  ],
  no_credit: ["Check the billing at the provider.", "プロバイダーの請求設定を確認してください。"],
  unavailable: ["Try again in a moment.", "しばらくしてから、もう一度お試しください。"],
  no_list: [
    "Check the API format, and whether the URL should end in /v1. If the server has no list, you can type the model's name.",
    "API 形式と、URL の末尾に /v1 が必要かどうかを確認してください。一覧のないサーバーでは、モデル名を直接入力できます。",
  ],
  not_running: [
    "Add the embedded model again under Model providers.",
    "「モデルプロバイダー」で内蔵モデルをもう一度追加してください。",
  ],
} satisfies Strings;

export const localModel = {
  offer: [
    "Roost downloads {{model}} from Hugging Face and runs it on its own machine. It is slower and less capable than a hosted model.",
    "{{model}} を Hugging Face からダウンロードし、Roost のマシン上で動かします。クラウドのモデルに比べると、速度と性能は劣ります。",
  ],
  download: ["Download", "ダウンロード"],
  downloading: ["Downloading…", "ダウンロード中…"],
  goesOn: ["It goes on if you leave this page.", "このページを離れてもダウンロードは続きます。"],
  failed: ["The download failed", "ダウンロードできませんでした"],
  failedHint: [
    "Check that the server can reach huggingface.co and has disk space, then try again.",
    "サーバーから huggingface.co に接続できるか、ディスクに空きがあるかを確認して、もう一度お試しください。",
  ],
  unsupported: ["This server cannot run a model yet", "このサーバーではまだモデルを実行できません"],
  unsupportedHint: [
    'Install Roost with its "local" extra (pip install ".[local]"), and start it again. A cluster cannot run one: connect a model server instead.',
    'local オプション付きで Roost をインストールし（pip install ".[local]"）、再起動してください。クラスタでは実行できないため、モデルサーバーを接続してください。',
  ],
  adminsOnly: [
    "Ask an administrator of the organization to download it.",
    "組織の管理者にダウンロードを依頼してください。",
  ],
  ready: [
    "The server already has its model, and every Workspace can use it.",
    "内蔵モデルは準備済みで、すべての Workspace で使えます。",
  ],
  use: ["Use it", "このモデルを使う"],
} satisfies Strings;

export const welcome = {
  connect: ["Connect a model", "モデルに接続"],
  connectLead: [
    "Your Agents need a model to think with. You can add others later.",
    "Agent が使うモデルの接続先を選んでください。あとから追加もできます。",
  ],
  choose: ["Choose a model", "モデルを選択"],
  chooseLead: [
    "Roost makes you an Agent named Starter. It works with files, runs Python, asks you questions, and waits for your approval before it reads the web.",
    "最初の Agent「Starter」を作成します。ファイルの操作、Python の実行、フォームでの質問ができ、Web ページを読む前には承認を求めます。",
  ],
  window: ["Context window, in tokens", "コンテキストウィンドウ（トークン数）"],
  windowHint: [
    "The provider does not say. Enter what the model is set to hold. Left empty, it is the published figure, or else 32,768.",
    "プロバイダーから取得できないため、モデル側の設定値を入力してください。空欄の場合は公表値、それもなければ 32,768 になります。",
  ],
  windowInvalid: ["Enter a whole number, 1000 or more.", "1000 以上の整数を入力してください。"],
  create: ["Create Starter", "Starter を作成"],
  ownAgent: ["Build my own Agent", "Agent を自分で作成"],
  suggestions: ["Or start with one of these", "または、例から始める"],
  python: ["Calculate, and keep a file", "計算してファイルに保存"],
  pythonMessage: [
    "Use Python to work out the monthly payments on a $20,000 loan at 5% over 3 years, and save the schedule as a CSV file.",
    "300 万円を年利 5%、3 年で返済する場合の毎月の返済額を Python で計算し、返済予定表を CSV ファイルに保存してください。",
  ],
  form: ["Answer in a form", "フォームで答える"],
  formMessage: [
    "Help me plan a team lunch. Ask me what you need to know in a form first.",
    "チームのランチ会の計画を手伝ってください。まず、必要なことをフォームで質問してください。",
  ],
  approval: ["Approve a Tool call", "Tool の実行を承認する"],
  approvalMessage: [
    "Read https://example.com and tell me what it says.",
    "https://example.com を読んで、内容を教えてください。",
  ],
} satisfies Strings;
