/**
 * The server's commonest refusals in Japanese. The API has few error codes, so they are known by their wording,
 * and a test fails when the server no longer has one. `*` stands for what varies, and `$1` repeats it.
 */
export const REFUSALS: Record<string, string> = {
  "No such *.": "対象が見つかりません。すでに削除されたか、アクセス権がない可能性があります。",
  "Something that this request needs, such as its workspace, was just deleted.":
    "この操作に必要な Workspace などが、直前に削除されました。",
  "This came into use while it was being deleted. Try again.":
    "削除中に使用が始まりました。もう一度お試しください。",
  "You are not signed in.": "ログインしていません。",
  "The token is unknown, or no longer valid.": "ログインが無効になりました。もう一度ログインしてください。",
  "The Origin header must be this server's own. Behind a proxy, start Roost with --public-url.":
    "アクセス元の URL がサーバーの設定と一致しません。プロキシ経由の場合は、--public-url を指定して Roost を起動してください。",
  "This agent has no published version. Publish one first.":
    "この Agent には公開済みのバージョンがありません。先に公開してください。",
  'is required, because the provider does not say how many tokens "*" holds.*':
    "「$1」のコンテキストウィンドウをプロバイダーから取得できません。値を入力してください。$2",
  "the agent already uses this model of this provider":
    "このプロバイダーのこのモデルは、この Agent ですでに使われています。",
  'must not have "*": *': "「$1」はここでは指定できません（$2）。",
  "may use the server's identity only if ROOST_SERVER_IDENTITY_URLS lists *":
    "サーバー自身の ID を使うには、ROOST_SERVER_IDENTITY_URLS に $1 を登録する必要があります。",
  "the header * belongs to MCP, so a credential cannot set it":
    "ヘッダー $1 は MCP が使うため、Credential には指定できません。",
  "a message with no file must not be blank.": "メッセージを入力するか、ファイルを添付してください。",
  "a message may be at most * bytes of UTF-8.": "メッセージが長すぎます（上限は $1 バイト）。",
  "This session takes no files, since its agent does not enable attachments.":
    "この Agent では添付ファイルが有効になっていません。",
  "This session's quota of * bytes for attachments has no room for this file.":
    "このファイルを追加すると、この Session の添付ファイルの容量の上限（$1 バイト）を超えます。",
  "A session may have at most * attachments and unsent uploads.":
    "1 つの Session に添付できるファイルは $1 件までです。",
  "* uploads are already under way. Try again when one has ended.":
    "すでに $1 件のアップロードが進行中です。完了してからもう一度お試しください。",
  "Uploads that are under way hold the rest of the quota. Try again.":
    "残りの容量は進行中のアップロードが使用しています。もう一度お試しください。",
  "Too many downloads are under way. Try again when one has ended.":
    "進行中のダウンロードが多すぎます。完了してからもう一度お試しください。",
  "Folders may be nested at most * deep.": "フォルダーの階層は $1 段までです。",
  "The upload * is unknown, has expired or was sent already. Upload it again.":
    "添付ファイルは期限切れか、送信済みです。もう一度添付してください。",
  "The Session Volume's quota has no room for this. Delete some files to make room.":
    "Volume の空き容量が足りません。不要なファイルを削除してください。",
  "There is no vault *.": "選択した Vault が見つかりません。削除された可能性があります。",
  "* each have a credential for the MCP server *. Choose one of them.":
    "MCP サーバー $2 の Credential が複数の Vault にあります。1 つだけを選んでください。",
  "A vault holds at most * credentials.": "1 つの Vault に保管できる Credential は $1 件までです。",
  "This connection was started more than 10 minutes ago. Start again.":
    "接続の開始から 10 分以上経過しました。最初からやり直してください。",
  "OAuth could not be set up with this MCP server. *":
    "この MCP サーバーでは OAuth を設定できませんでした。$1",
  "The code was not accepted. * Start again.": "認可コードが拒否されました。最初からやり直してください。$1",
  "This provider belongs to the server, and cannot be changed through the API.":
    "このプロバイダーはサーバーの設定で管理されているため、ここでは変更できません。",
  "This is the organization's last administrator. Make someone else one first.":
    "組織には管理者が 1 人以上必要です。先に別の Member を管理者にしてください。",
  "A bundle must be a zip or a gzipped tar, but this *":
    "この形式のファイルは使えません。フォルダー、zip、または .tar.gz ファイルを選んでください。",
  "The zip is locked with a password. *":
    "この zip にはパスワードが設定されています。パスワードなしで圧縮し直してください。",
  "The zip is cut short or damaged: *":
    "この zip は途中で切れているか、破損しています。ダウンロードまたは圧縮をやり直してください。",
  "The zip is damaged: *": "この zip は破損しています。ダウンロードまたは圧縮をやり直してください。",
  "The zip uses a compression method other than Deflate. *":
    "この zip の圧縮方式には対応していません。Deflate 方式で圧縮し直してください。",
  "The bundle has no * at its top.": "フォルダーの直下に $1 がありません。",
  "The bundle has no *, but holds *. Upload that file alone.":
    "$1 がありません。中にある $2 を取り出して、アップロードしてください。",
  "The bundle holds * skills: *. Upload each folder alone.":
    "Skill が $1 件含まれています（$2）。フォルダーを 1 つずつアップロードしてください。",
  "The bundle has * outside the skill's folder, *. Upload that folder alone.":
    "Skill のフォルダー $2 の外に $1 があります。そのフォルダーだけをアップロードしてください。",
  "In the bundle, * is larger than * bytes.": "$1 のサイズが上限（$2 バイト）を超えています。",
  // The server joins each of these from two strings, and the first `*` marks the join.
  "The frontmatter of SKILL.md *needs a *: text of 1 to * characters*":
    "SKILL.md のフロントマターには、$2（$3 文字以内のテキスト）が必要です。",
  "The frontmatter of SKILL.md *has a second *, on line *.": "SKILL.md の $3 行目で、$2 が重複しています。",
  "The frontmatter of SKILL.md *is not valid YAML*, on line *: *":
    "SKILL.md の $3 行目が YAML として正しくありません（$4）",
  "The bundle holds more than * files.": "ファイルが多すぎます（上限は $1 件）。",
  "The bundle's files come to more than * bytes.": "ファイルの合計サイズが上限（$1 バイト）を超えています。",
  "SKILL.md must begin with YAML frontmatter between two lines of ---, of at most * characters.":
    "SKILL.md の先頭には、--- の行で囲んだ YAML フロントマター（$1 文字以内）が必要です。",
  "* usage reports are running already. Try again shortly.":
    "集計が混み合っています。しばらくしてからもう一度お試しください。",
  "The arguments do not fit the tool's schema. *": "引数が Tool のスキーマに合いません。$1",
  "*. A condition is CEL, such as args.amount > 10000.":
    "条件は args.amount > 10000 のような CEL の式で記述してください（$1）。",
  "It must give true or false, as args.amount > 10000 does.":
    "args.amount > 10000 のように、結果が true か false になる式にしてください。",
  'the rule for "*": That is the name that the model sees. *':
    "$1 はモデル向けの名前です。Tool 本来の名前で指定してください。",
  "It compares values of different types: * and *": "型の異なる値（$1 と $2）を比較しています。",
  'The tool has no argument args*. Did you mean "*"?':
    "この Tool に引数 args$1 はありません。$2 の誤りではありませんか。",
  "The tool has no argument args*.": "この Tool に引数 args$1 はありません。",
  'This workspace may not use the local MCP server "*". *':
    "この Workspace ではローカル MCP サーバー $1 を使用できません。管理者に、--mcp-servers ファイルの workspaces への追加を依頼してください。",
  "A workspace may have * webhooks. Delete one first.":
    "1 つの Workspace に作成できる Webhook は $1 件までです。先に不要なものを削除してください。",
  "This webhook is turned off. Turn it on first.": "この Webhook は無効です。先に有効にしてください。",
  "This session has no reply yet, so there is nothing to replay.":
    "この Session にはまだ応答がないため、リプレイできません。",
  "a fork of this session must be on version * or later.":
    "この Session の分岐には、v$1 以降のバージョンを指定してください。",
  "A fork may copy at most * bytes of log. Fork from an earlier message.":
    "分岐でコピーできるログの上限（$1 バイト）を超えています。もっと前のメッセージから分岐してください。",
  "This session's log is over * bytes, which is the most that is replayed.":
    "この Session のログは、リプレイできる上限（$1 バイト）を超えています。",
  "This needs the * *.": "この操作には $2 の権限が必要です。",
  "must be in the future": "未来の日時を指定してください。",
  "is required": "入力してください。",
  "is not a known field": "この項目は指定できません。",
  "must be a UUID": "UUID の形式で入力してください。",
};

/** Worded by the server's validation library. */
const CONSTRAINTS: Record<string, string> = {
  "String should have at most * character*": "$1 文字以内で入力してください。",
  "String should have at least * character*": "$1 文字以上で入力してください。",
  "String should match pattern *": "形式が正しくありません（$1）。",
  "List should have at most * item*": "$1 件以内にしてください。",
  "List should have at least * item*": "$1 件以上指定してください。",
  "Input should be greater than or equal to *": "$1 以上の値を入力してください。",
  "Input should be less than or equal to *": "$1 以下の値を入力してください。",
  "Input should be greater than *": "$1 より大きい値を入力してください。",
  "Input should be a valid integer*": "整数を入力してください。",
};

const PATTERNS = Object.entries({ ...REFUSALS, ...CONSTRAINTS }).map(([english, japanese]) => {
  const pieces = english.split("*").map((piece) => piece.replace(/[.+?^${}()|[\]\\]/g, "\\$&"));
  return [new RegExp(`^${pieces.join("(.*?)")}$`), japanese] as const;
});

const FIELD = /^[\w.[\]]+: /;

function translated(problem: string): string {
  const field = problem.match(FIELD)?.[0] ?? "";
  const cause = problem.slice(field.length);
  const known = PATTERNS.find(([pattern]) => pattern.test(cause));
  return known ? field + cause.replace(...known) : problem;
}

/** What is not known stays in the server's English, which still names the cause. */
export function inJapanese(message: string): string {
  return message
    .split(/; (?=[\w.[\]]+: )/)
    .map(translated)
    .join("\n");
}
