"""Model providers. Their keys can be written and never read."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from roost.protocol.base import DisplayName, NoNul, Wire, omitted
from roost.protocol.config import Effort, Format, NewModel, Tokens
from roost.protocol.events import FailureCode

_FEDERATED = ("aws_web_identity", "anthropic_workload_identity", "openai_workload_identity")
ProviderType = Literal["platform", "byok"]


def _fits_a_header(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("must be one line of printable ASCII, because it is sent as an HTTP header")
    return key


def _can_take_a_path(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("must have no query or fragment, because a path is added to it")
    if " " in url or not url.isprintable():
        raise ValueError("must have no spaces or control characters")
    return url


def _refuse_federated(auth: Any) -> Any:
    if isinstance(auth, dict) and auth.get("type") in _FEDERATED:
        raise ValueError(f'this server does not support "{auth["type"]}"; use the type "api_key"')
    return auth


ProviderKey = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=16384),
    AfterValidator(_fits_a_header),
]
BaseUrl = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=2048),
    AfterValidator(_can_take_a_path),
]
ModelName = Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f]+$")]
Description = Annotated[str, StringConstraints(max_length=1024), NoNul]


class NewKeyAuth(Wire):
    type: Literal["api_key"]
    api_key: ProviderKey = Field(repr=False)


class _Keyed(Wire):
    api_key: ProviderKey | None = Field(default=None, repr=False)
    auth: Annotated[NewKeyAuth | None, BeforeValidator(_refuse_federated)] = None

    @property
    def secret(self) -> str | None:
        return self.auth.api_key if self.auth else self.api_key

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.api_key and self.auth:
            raise ValueError("give api_key or auth, not both")
        return self


class NewProvider(_Keyed):
    """Give exactly one of `api_key` and `auth`."""

    format: Format
    display_name: DisplayName
    description: Description = ""
    base_url: BaseUrl


class ProviderPatch(_Keyed):
    """An absent or null field is left alone. A new `base_url` needs the key to be given again."""

    display_name: DisplayName | None = None
    description: Description | None = None
    base_url: BaseUrl | None = None


class _Provider(Wire):
    id: UUID
    format: Format
    display_name: str
    description: str
    created_at: datetime
    updated_at: datetime


class CatalogModel(Wire):
    model: str
    display_name: str
    description: str
    price: None


class PlatformProvider(_Provider):
    """The model that the server runs itself. Every workspace can use it, and none can change it."""

    type: Literal["platform"] = "platform"
    models: list[CatalogModel]


class KeyAuth(Wire):
    type: Literal["api_key"] = "api_key"


class ByokProvider(_Provider):
    type: Literal["byok"] = "byok"
    workspace_id: UUID
    base_url: str
    auth: KeyAuth


Provider = Annotated[PlatformProvider | ByokProvider, Field(discriminator="type")]


class ProviderPage(Wire):
    items: list[Provider]
    next_cursor: str | None
    prev_cursor: str | None


class ProviderTrial(Wire):
    """A provider that need not be saved. Nothing of it is kept."""

    format: Format
    base_url: BaseUrl
    api_key: ProviderKey | None = Field(default=None, repr=False)


ProblemCode = Literal[
    "bad_address",
    "needs_allowing",
    "no_such_host",
    "unreachable",
    "tls",
    "key_refused",
    "no_credit",
    "unavailable",
    "no_list",
    "not_running",
]
ImageInput = Literal["supported", "unsupported"]
ThinkingType = Literal["adaptive", "enabled", "between_tools", "disabled"]


class ProviderProblem(Wire):
    code: ProblemCode
    message: str
    allow_private: str | None = Field(description="With `needs_allowing`: what to give to --allow-private.")


class ModelCapabilities(Wire):
    """What the provider's list says that a model takes. Null where it does not say."""

    tools: bool | None = None
    thinking: list[ThinkingType] | None = Field(default=None, description="Values of `thinking.type`")
    efforts: list[Effort] | None = Field(default=None, description="Values of `effort` or `reasoning_effort`")
    temperature: bool | None = None
    top_p: bool | None = None


class OfferedModel(Wire):
    """With values for an agent's config. The two limits are null where the model's window is unknown."""

    model: str
    display_name: str
    context_window: int | None
    max_tokens: int | None
    image_input: ImageInput
    capabilities: ModelCapabilities | None = omitted()


class ProviderSurvey(Wire):
    problem: ProviderProblem | None
    models: list[OfferedModel]


class NewGreeting(Wire):
    model: ModelName
    settings: NewModel | None = Field(
        default=None, description="The `model` of an agent's config, to send the message as that agent would"
    )

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.settings and self.settings.model != self.model:
            raise ValueError("settings.model must be the same as model")
        return self


class GreetingFailure(Wire):
    code: FailureCode
    message: str


class Greeting(Wire):
    failure: GreetingFailure | None = Field(description="What a run on this model would fail with")


class NewStarter(Wire):
    model_provider_id: UUID
    model: ModelName
    context_window: Tokens | None = None
    max_tokens: Tokens | None = None
    image_input: ImageInput | None = None


LocalModelState = Literal["unsupported", "absent", "downloading", "failed", "ready"]


class LocalModelStatus(Wire):
    """`reference` and `summary` describe the model that the server offers to download."""

    state: LocalModelState
    reference: str
    summary: str
    downloaded_bytes: int
    total_bytes: int | None
    error: str | None


class LocalModelDownload(Wire):
    reference: str
