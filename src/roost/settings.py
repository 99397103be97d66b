"""Every setting. Each is also an environment variable: `data` is `ROOST_DATA`.

`scripts/reference.py` copies each description into the manual.
"""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from roost.protocol.config import Format
from roost.protocol.oauth import ExactUrl
from roost.protocol.sessions import MAX_TOKEN_SECS

MIB = 1024 * 1024


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [word.partition("=") for word in _split(value)]
    if not all(name and directory for name, _, directory in pairs):
        raise ValueError("each entry must be NAME=DIRECTORY")
    return {name: directory for name, _, directory in pairs}


def _web_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or "*" in url:
        raise ValueError("must be a whole URL that begins with https:// or http://, with no wildcard")
    return url


_WEB_URL = AfterValidator(_web_url)


def _bearer_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{16,}", token.get_secret_value()):
        raise ValueError("must be at least 16 ASCII characters, with no space")
    return token


def _http_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
        raise ValueError("must be a URL with no password or query, such as http://localhost:4318")
    return url


def _blob_url(url: SecretStr) -> SecretStr:
    bucket, folder = r"s3://[\w.-]+(/\w[\w.-]*)*/?", r"file:///[^?#]+"
    if not re.fullmatch(f"{bucket}|{folder}", url.get_secret_value(), re.ASCII):
        raise ValueError("must be s3://BUCKET/PREFIX or file:///DIRECTORY. Keys go in the AWS_* variables")
    return url


Words = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ROOST_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    data: Path = Path("roost-data")
    """The data directory. `scripts/start` puts it in the clone's root."""
    database_url: SecretStr | None = None
    """A `postgresql://` URL to use instead of SQLite. It needs the `postgres` extra.

    If it holds a password, prefer the variable to the flag, which other users of the machine can see.
    """
    secret_key: SecretStr | None = None
    """The master key for stored secrets. Without it, Roost writes `secret.key` in the data directory."""
    new_secret_key: SecretStr | None = None
    """The key that `roost admin rotate-key` changes to."""

    role: Literal["api", "worker", "all"] = "all"
    """In a cluster, `api` answers requests, `worker` performs runs, and `all` does both."""
    valkey_url: SecretStr | None = None
    """The `redis://` URL of Valkey or Redis. Setting it makes the server a node of a cluster."""
    blob_url: Annotated[SecretStr, AfterValidator(_blob_url)] | None = None
    """`s3://BUCKET/PREFIX` or `file:///DIRECTORY`, for attachments, images, bundles and archives."""
    volume_dir: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    """The shared mount that holds sessions' volumes."""
    node_lease_secs: float = Field(default=5, ge=1)
    """How long a worker may be silent before others take its runs."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8700, ge=0, le=65535)
    """The port. 0 picks a free one."""
    public_url: str | None = None
    """The origin at which people reach Roost behind a proxy."""
    allow_host: Words = []
    """Other host names that Roost answers to."""
    allow_private: Words = []
    """Each `HOST`, `HOST:PORT` or CIDR range that provider, MCP, OAuth and webhook URLs may reach."""
    allow_private_for_tools: Words = []
    """The same, for URLs that a tool chooses."""
    trust_outbound_proxy: bool = False
    """The outbound proxy refuses private addresses, so it may be given names that Roost cannot check."""
    server_identity_urls: Annotated[list[Annotated[str, _WEB_URL]], NoDecode, BeforeValidator(_split)] = []
    """Each provider base URL that any workspace may call with the server's own cloud identity."""
    azure_authority_url: Annotated[str, _WEB_URL] = "https://login.microsoftonline.com"
    """Where Azure providers get their Microsoft Entra tokens. Change it for a national cloud."""
    google_token_url: Annotated[str, _WEB_URL] = "https://oauth2.googleapis.com/token"
    """Where Google service accounts get their tokens. Change it for a private endpoint."""
    oauth_client_metadata: Literal["auto", "always", "never"] = "auto"
    """When to use a client ID metadata document. `auto` is if the public URL has a public address."""
    oauth_redirect_uris: Annotated[list[ExactUrl], NoDecode, BeforeValidator(_split)] = []
    """Your own apps' redirect URIs, which that document lists beside the console's."""

    log_format: Literal["text", "json"] = "text"
    """`text`, or `json` for one object on each line."""
    log_activity: bool = False
    """`true` logs each request, and the end of each run."""
    metrics_token: Annotated[SecretStr, AfterValidator(_bearer_token)] | None = None
    """The bearer token for `/metrics`, of 16 characters or more. Setting it turns metrics on."""
    otlp_endpoint: Annotated[str, AfterValidator(_http_url)] | None = None
    """An OTLP/HTTP collector's URL. Setting it turns traces on. It needs the `otel` extra."""

    oidc_issuer: str | None = None
    """The OpenID Connect provider's issuer URL. Setting it turns single sign-on on."""
    oidc_client_id: str | None = None
    """Roost's client id at that provider."""
    oidc_client_secret: SecretStr | None = None
    """Its secret. Leave it unset for a public client."""
    oidc_name: str | None = None
    """What the sign-in page calls the provider."""
    oidc_trusted_domains: Words = []
    """Domains whose addresses count as verified when the provider does not say whether they are."""

    model_url: str | None = None
    """The base URL of your own model server, for the starter agent."""
    model: str | None = Field(default=None, min_length=1, max_length=256)
    """The starter agent's model. Unset, it is your server's only model, or the provider's default."""
    model_format: Format | None = None
    """`openai_chat` (the default for your own server), `openai_responses` or `anthropic`."""
    model_api_key: SecretStr | None = None
    """The key of your own model server."""
    context_window: int | None = Field(default=None, ge=1024, le=2**31 - 1)
    """In tokens. Unset, what your server lists or 32,768; 200,000 for a hosted model; 16,384 if local."""
    mcp: Words = []
    """MCP servers to grant to the starter agent, each as `NAME=URL`."""
    local_model: str | None = None
    """A model for Roost to run: a GGUF file, a Hugging Face reference, `default` or `none`."""
    local_model_threads: PositiveInt | None = None
    """CPU threads for the local model."""
    chat_template: Path | None = None
    """A Jinja file to replace the local model's template, if that cannot call tools."""

    mcp_servers: Path | None = None
    """A JSON file of local MCP servers, which agents grant as `stdio://NAME`."""

    sandbox_releases: Annotated[dict[str, DirectoryPath], NoDecode, BeforeValidator(_pairs)] = {}
    """More releases for sandboxes, each as `NAME=DIRECTORY` of a root filesystem."""
    sandbox_uid: PositiveInt = 65533
    """The user and group id of sandboxes when Roost runs as root. Nothing else should use it."""
    sandbox_cgroup: Path | None = None
    """An empty cgroup v2 directory, with the `memory` and `pids` controllers, that Roost may use."""

    max_body_bytes: PositiveInt = 8 * MIB
    """A JSON body. A larger one gets 400."""
    max_body_depth: PositiveInt = 64
    """How deeply JSON may nest, in a body or in a tool call's arguments."""
    max_body_values: PositiveInt = 100_000
    """JSON values in a body. More get 400."""
    max_open_body_bytes: PositiveInt = 128 * MIB
    """The JSON bodies of all open requests. Session tokens may fill half. More get 429."""
    max_token_requests_per_minute: PositiveInt = 600
    """Requests of one session token. More get 429."""
    max_concurrent_runs: PositiveInt = 1000
    """Runs at work at once. Others wait. A run that waits for a person does not count."""
    max_model_calls_per_run: PositiveInt = 200
    """Past this, the run fails with `model_call_limit`. A new message goes on from there."""
    max_repeated_calls: int = Field(default=8, ge=3)
    """Identical tool calls in a row with identical results. At half the model is told, and then it fails."""
    max_streams_per_credential: PositiveInt = 10_000
    """Open event streams of one key, user or token. More get 429."""
    max_token_streams_per_session: PositiveInt = 16
    """Open event streams of all of a session's tokens. More get 429."""
    max_sign_in_attempts: PositiveInt = 10
    """Wrong passwords for one email from one address in 15 minutes. More get 429."""
    max_tool_result_chars: PositiveInt = 100_000
    """What the model is given of a result. It can read the rest in pages."""
    max_kept_result_bytes: PositiveInt = 256 * MIB
    """What one session keeps of long results. The rest is dropped."""
    max_mcp_response_bytes: PositiveInt = 32 * MIB
    """One answer of an MCP server. Past this, the call fails."""
    max_model_reply_bytes: PositiveInt = 16 * MIB
    """One reply of a model. Past this, the run fails with `bad_reply`."""
    max_upload_bytes: PositiveInt = 1024 * MIB
    """One uploaded file. A larger one gets 400."""
    max_volume_bytes: PositiveInt = 10 * 1024 * MIB
    """A session's volume. An upload that does not fit gets 403, and a function's write fails."""
    max_skill_bytes: PositiveInt = 10 * MIB
    """A skill's files, unpacked. A larger bundle gets 413."""
    max_function_bytes: PositiveInt = 64 * MIB
    """A function's bundle, packed or unpacked. A larger one gets 413."""
    max_function_memory_bytes: PositiveInt = 1024 * MIB
    """The memory of one call of a function. Past this, the call fails."""
    max_function_output_bytes: PositiveInt = 32 * MIB
    """Its stdout, and its stderr. Past this, the call fails."""
    max_function_write_bytes: PositiveInt = 1024 * MIB
    """What it writes. Past this, the call fails, and what it wrote stays."""
    max_function_files: PositiveInt = 20_000
    """The files and folders that it creates or overwrites. Past this, the call fails."""
    max_concurrent_functions: PositiveInt = 8
    """Calls of functions at once, of which one session may have half. Others wait."""
    max_attachment_bytes: PositiveInt = 10 * 1024 * MIB
    """A session's attachments and unsent uploads. A file that does not fit gets 409."""
    max_local_mcp_servers: PositiveInt = 32
    """Processes of local MCP servers. The longest unused is stopped. If all are busy, the call fails."""
    max_live_sandboxes: PositiveInt = 64
    """Running or suspended sandboxes. The longest unused is retired. If all are busy, the call fails."""
    max_sandbox_archive_bytes: PositiveInt = 1024 * MIB
    """A sandbox's archive. A larger one is not saved, and the files stay on the server."""
    max_sandbox_processes: PositiveInt = 512
    """Processes and threads in one sandbox. Past this, the command that has the most is killed."""
    max_sandbox_memory_bytes: PositiveInt = 2048 * MIB
    """Their memory together. Past this, the command that holds the most is killed."""
    max_sandbox_file_bytes: PositiveInt = 2048 * MIB
    """One file that they write. Past this, the process that writes is ended."""
    max_sandbox_disk_bytes: PositiveInt = 5 * 1024 * MIB
    """Its `/workspace`. Past this, every process is killed, and writes fail until files are removed."""
    max_sandbox_tmp_bytes: PositiveInt = 512 * MIB
    """Its `/tmp`, and its `/dev/shm`, which are held in memory. Past this, writes fail."""
    max_sandbox_output_bytes: PositiveInt = 16 * MIB
    """What one command prints. Past this, the command is killed."""

    approval_timeout_secs: PositiveFloat = 24 * 3600
    """How long a call waits for approval before it is denied."""
    form_timeout_secs: PositiveFloat = 24 * 3600
    """How long a form waits for its answers."""
    app_ack_timeout_secs: PositiveFloat = 30
    """How long an app has to acknowledge a call."""
    app_result_timeout_secs: PositiveFloat = 300
    """How long it then has to give the result."""
    session_token_secs: float = Field(default=3600, gt=0, le=MAX_TOKEN_SECS)
    """The default life of a session token."""
    shutdown_grace_secs: float = Field(default=20, ge=0)
    """How long running tool calls may go on after SIGTERM."""
    crash_backoff_secs: float = Field(default=1, ge=0)
    """The first wait of a run that may be crashing the server. Each later one is 4 times as long."""
    database_lock_secs: PositiveFloat = 10
    """How long a write waits while another program locks the SQLite database."""
    transfer_timeout_secs: PositiveFloat = 60
    """How long a client may stall while it sends a request or reads an answer."""
    keep_alive_secs: PositiveFloat = 15
    """The time between comments on a quiet event stream, and between checks of its reader's access."""
    model_idle_timeout_secs: PositiveFloat = 300
    """How long a model provider may send no content. Keep-alives are not content."""
    model_call_timeout_secs: PositiveFloat = 3600
    """How long one reply of a model may take in all."""
    model_retry_secs: PositiveFloat = 0.5
    """The first wait before a model call is tried again."""
    model_probe_secs: PositiveFloat = 30
    """How long agents with fallbacks avoid a model that is down, before one call tries it again."""
    webhook_retry_secs: float = Field(default=5, gt=0, le=3600)
    """The first wait before a webhook's delivery is tried again. It scales the later ones."""
    mcp_list_timeout_secs: PositiveFloat = 10
    """How long an MCP server has to list its tools."""
    tool_timeout_secs: PositiveFloat = 900
    """How long a tool call may take."""
    sandbox_idle_secs: PositiveFloat = 300
    """How long a sandbox may be unused before it is suspended."""
    sandbox_retire_secs: PositiveFloat = 3600
    """How long it stays suspended before it is retired."""
    sandbox_max_age_secs: PositiveFloat = 24 * 3600
    """The age at which a sandbox is retired."""
    usage_report_secs: PositiveFloat = 20
    """How long a usage report may run before it is refused."""
    volume_tmp_idle_secs: PositiveFloat = 24 * 3600
    """How long a session may be idle before `/volume/tmp` is emptied."""
    download_link_secs: PositiveFloat = 300
    """How long a download link works."""
    function_compile_secs: PositiveFloat = 300
    """How long a function's module may take to compile."""
    function_list_secs: PositiveFloat = 20
    """How long it has to list its tools at upload."""
    upload_expiry_secs: PositiveFloat = 24 * 3600
    """How long an upload waits for the message that carries it."""
    local_mcp_idle_secs: PositiveFloat = 900
    """How long an unused local MCP server is kept running."""

    @property
    def blob_dir(self) -> Path | None:
        """The mount that `blob_url` names, if it names one."""
        url = self.blob_url.get_secret_value() if self.blob_url else ""
        return Path(unquote(url.removeprefix("file://"))) if url.startswith("file://") else None
