"""Every setting. Each is also an environment variable: `data` is `ROOST_DATA`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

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
    model_config = SettingsConfigDict(env_prefix="ROOST_", env_ignore_empty=True, frozen=True)

    data: Path = Path("roost-data")
    database_url: SecretStr | None = None
    secret_key: SecretStr | None = None
    new_secret_key: SecretStr | None = None

    role: Literal["api", "worker", "all"] = "all"
    valkey_url: SecretStr | None = None  # what makes a server a node of a cluster
    blob_url: Annotated[SecretStr, AfterValidator(_blob_url)] | None = None
    volume_dir: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    node_lease_secs: float = Field(default=5, ge=1)

    host: str = "127.0.0.1"
    port: int = Field(default=8700, ge=0, le=65535)
    public_url: str | None = None
    allow_host: Words = []
    allow_private: Words = []
    allow_private_for_tools: Words = []

    log_format: Literal["text", "json"] = "text"
    log_activity: bool = False
    metrics_token: Annotated[SecretStr, AfterValidator(_bearer_token)] | None = None
    otlp_endpoint: Annotated[str, AfterValidator(_http_url)] | None = None

    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_name: str | None = None

    model_url: str | None = None
    model: str | None = Field(default=None, min_length=1, max_length=256)
    model_format: Format | None = None
    model_api_key: SecretStr | None = None
    context_window: int | None = Field(default=None, ge=1024, le=2**31 - 1)
    mcp: Words = []
    local_model: str | None = None
    local_model_threads: PositiveInt | None = None
    chat_template: Path | None = None

    mcp_servers: Path | None = None

    sandbox_releases: Annotated[dict[str, DirectoryPath], NoDecode, BeforeValidator(_pairs)] = {}
    sandbox_uid: PositiveInt = 65533
    sandbox_cgroup: Path | None = None

    max_body_bytes: PositiveInt = 8 * MIB
    max_body_depth: PositiveInt = 64
    max_body_values: PositiveInt = 100_000
    max_open_body_bytes: PositiveInt = 128 * MIB
    max_token_requests_per_minute: PositiveInt = 600
    max_concurrent_runs: PositiveInt = 1000
    max_model_calls_per_run: PositiveInt = 200
    max_streams_per_credential: PositiveInt = 10_000
    max_token_streams_per_session: PositiveInt = 16
    max_sign_in_attempts: PositiveInt = 10
    max_tool_result_chars: PositiveInt = 100_000
    max_kept_result_bytes: PositiveInt = 256 * MIB
    max_mcp_response_bytes: PositiveInt = 32 * MIB
    max_model_reply_bytes: PositiveInt = 16 * MIB
    max_upload_bytes: PositiveInt = 1024 * MIB
    max_volume_bytes: PositiveInt = 10 * 1024 * MIB
    max_skill_bytes: PositiveInt = 10 * MIB
    max_function_bytes: PositiveInt = 64 * MIB
    max_function_memory_bytes: PositiveInt = 1024 * MIB
    max_function_output_bytes: PositiveInt = 32 * MIB
    max_function_write_bytes: PositiveInt = 1024 * MIB
    max_function_files: PositiveInt = 20_000
    max_concurrent_functions: PositiveInt = 8
    max_attachment_bytes: PositiveInt = 10 * 1024 * MIB
    max_local_mcp_servers: PositiveInt = 32
    max_live_sandboxes: PositiveInt = 64
    max_sandbox_archive_bytes: PositiveInt = 1024 * MIB
    max_sandbox_processes: PositiveInt = 512
    max_sandbox_memory_bytes: PositiveInt = 2048 * MIB
    max_sandbox_file_bytes: PositiveInt = 2048 * MIB
    max_sandbox_disk_bytes: PositiveInt = 5 * 1024 * MIB
    max_sandbox_tmp_bytes: PositiveInt = 512 * MIB
    max_sandbox_output_bytes: PositiveInt = 16 * MIB

    approval_timeout_secs: PositiveFloat = 24 * 3600
    form_timeout_secs: PositiveFloat = 24 * 3600
    app_ack_timeout_secs: PositiveFloat = 30
    app_result_timeout_secs: PositiveFloat = 300
    session_token_secs: float = Field(default=3600, gt=0, le=MAX_TOKEN_SECS)
    shutdown_grace_secs: float = Field(default=20, ge=0)
    crash_backoff_secs: float = Field(default=1, ge=0)
    database_lock_secs: PositiveFloat = 10
    transfer_timeout_secs: PositiveFloat = 60
    keep_alive_secs: PositiveFloat = 15
    model_idle_timeout_secs: PositiveFloat = 300
    model_call_timeout_secs: PositiveFloat = 3600
    model_retry_secs: PositiveFloat = 0.5
    webhook_retry_secs: float = Field(default=5, gt=0, le=3600)
    mcp_list_timeout_secs: PositiveFloat = 10
    tool_timeout_secs: PositiveFloat = 900
    sandbox_idle_secs: PositiveFloat = 300
    sandbox_retire_secs: PositiveFloat = 3600
    sandbox_max_age_secs: PositiveFloat = 24 * 3600
    usage_report_secs: PositiveFloat = 20
    volume_tmp_idle_secs: PositiveFloat = 24 * 3600
    download_link_secs: PositiveFloat = 300
    function_compile_secs: PositiveFloat = 300
    function_list_secs: PositiveFloat = 20
    upload_expiry_secs: PositiveFloat = 24 * 3600
    local_mcp_idle_secs: PositiveFloat = 900

    @property
    def blob_dir(self) -> Path | None:
        """The mount that `blob_url` names, if it names one."""
        url = self.blob_url.get_secret_value() if self.blob_url else ""
        return Path(unquote(url.removeprefix("file://"))) if url.startswith("file://") else None
