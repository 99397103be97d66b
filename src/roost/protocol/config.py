"""An agent version's configuration.

Existing clients fail on an unknown key in here, so each addition is left out of the JSON until it is set.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from roost.protocol.base import Closed, NoNul, PortableObject, Switch, omitted
from roost.protocol.extra_body import AnthropicExtraBody, ChatExtraBody, ResponsesExtraBody

Format = Literal["anthropic", "openai_responses", "openai_chat"]
Action = Literal["allow", "require_approval", "deny"]
Tokens = Annotated[int, Field(strict=True, ge=1, le=2**32 - 1)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
ZeroToOne = Annotated[float, Field(strict=True, ge=0, le=1)]
ZeroToTwo = Annotated[float, Field(strict=True, ge=0, le=2)]
Slug = Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]{1,32}$")]


def _refuse_repeats(what: str, values: Iterable[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f'{what} "{value}" appears more than once')


def _refuse_parent(name: str) -> str:
    if name == "parent":
        raise ValueError('the name "parent" is reserved')
    return name


def _supported_if_null(value: Any) -> Any:
    return "supported" if value is None else value


GrantName = Annotated[Slug, AfterValidator(_refuse_parent)]


class _Model(Closed):
    model: Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f]+$")]
    max_tokens: Tokens
    context_window: Tokens | None = omitted()
    image_input: Annotated[Literal["supported", "unsupported"], BeforeValidator(_supported_if_null)] = (
        "supported"
    )
    temperature: ZeroToTwo | None = omitted()
    top_p: ZeroToOne | None = omitted()


class ThinkingMode(Closed):
    type: Literal["adaptive", "disabled", "between_tools"]
    display: Literal["summarized", "updates"] | None = omitted()

    @model_validator(mode="after")
    def _only_adaptive_has_a_display(self) -> Self:
        if self.display and self.type != "adaptive":
            raise ValueError('display needs the type "adaptive"')
        return self


class ThinkingBudget(Closed):
    type: Literal["enabled"]
    budget_tokens: Annotated[Tokens, Field(ge=1024)]


class NewAnthropicModel(_Model):
    format: Literal["anthropic"]
    temperature: ZeroToOne | None = omitted()
    thinking: Annotated[ThinkingMode | ThinkingBudget, Field(discriminator="type")] | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    extra_body: AnthropicExtraBody | None = omitted()

    @model_validator(mode="after")
    def _budget_fits(self) -> Self:
        if isinstance(self.thinking, ThinkingBudget) and self.thinking.budget_tokens >= self.max_tokens:
            raise ValueError("thinking.budget_tokens must be less than max_tokens")
        return self


class NewResponsesModel(_Model):
    format: Literal["openai_responses"]
    reasoning_effort: Effort | None = None
    extra_body: ResponsesExtraBody | None = omitted()


class NewChatModel(_Model):
    format: Literal["openai_chat"]
    reasoning_effort: Effort | None = omitted()
    extra_body: ChatExtraBody | None = omitted()


# A model as it is published, which may leave its window for the server to find.
NewModel = Annotated[NewAnthropicModel | NewResponsesModel | NewChatModel, Field(discriminator="format")]


class AnthropicModel(NewAnthropicModel):
    context_window: Tokens


class ResponsesModel(NewResponsesModel):
    context_window: Tokens


class ChatModel(NewChatModel):
    context_window: Tokens


Model = Annotated[AnthropicModel | ResponsesModel | ChatModel, Field(discriminator="format")]


class ToolRule(Closed):
    name: str
    policy: Action
    when: Annotated[str, StringConstraints(min_length=1, max_length=2000), NoNul] | None = Field(
        default=None,
        exclude_if=lambda value: value is None,
        description="A CEL condition on `args`. A call for which it is false needs no approval",
    )

    @model_validator(mode="after")
    def _only_approval_has_a_condition(self) -> Self:
        if self.when is not None and self.policy != "require_approval":
            raise ValueError('when needs the policy "require_approval"')
        return self


class PolicyGrant(Closed):
    name: GrantName
    default_policy: Action
    tools: list[ToolRule] = Field(default=[])

    @model_validator(mode="after")
    def _one_rule_a_tool(self) -> Self:
        _refuse_repeats("the rule for tool", (rule.name for rule in self.tools))
        return self


class McpGrant(PolicyGrant):
    url: Annotated[str, StringConstraints(min_length=1, max_length=2048)]


class Latest(Closed):
    type: Literal["latest"]


class Pinned(Closed):
    type: Literal["pinned"]
    number: Annotated[int, Field(strict=True, ge=1)]


Pin = Annotated[Latest | Pinned, Field(discriminator="type")]


class SkillGrant(Closed):
    name: GrantName
    skill_id: UUID
    version: Pin


class Network(Closed):
    type: Literal["none", "unrestricted"]


class Allowlist(Closed):
    type: Literal["allowlist"]
    hosts: Annotated[
        list[
            Annotated[str, StringConstraints(max_length=253, pattern=r"^(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)+$")]
        ],
        Field(min_length=1, max_length=64),
    ]


class Environment(Closed):
    type: Literal["platform"]
    release: Slug


class SandboxGrant(PolicyGrant):
    environment: Environment
    network: Annotated[Network | Allowlist, Field(discriminator="type")] = Network(type="unrestricted")


class PlatformSource(Closed):
    type: Literal["platform"]
    package: Slug


class WorkspaceSource(Closed):
    type: Literal["workspace"]
    function_id: UUID
    version: Pin


class FunctionGrant(PolicyGrant):
    source: Annotated[PlatformSource | WorkspaceSource, Field(discriminator="type")]
    timeout_secs: Annotated[int, Field(strict=True, ge=1, le=300)] | None = None
    network: Annotated[Network | Allowlist, Field(discriminator="type")] = Network(type="none")
    http_credentials: list[Annotated[str, StringConstraints(max_length=2048)]] = Field(
        default=[], max_length=16
    )


class Volume(Closed):
    data: Switch = Switch(type="disabled")


class Naming(Closed):
    when: Literal["never", "empty", "until_user_edits"]


class StockWidget(Closed):
    type: Literal["select", "text", "confirm"]


class CustomWidget(Closed):
    type: Literal["custom"]
    id: Annotated[str, StringConstraints(pattern=r"^[a-z0-9_-]{1,64}$")]
    description: Annotated[str, StringConstraints(max_length=1024)]
    props: PortableObject
    answer: PortableObject


class AskUser(Closed):
    widgets: list[Annotated[StockWidget | CustomWidget, Field(discriminator="type")]] = Field(
        min_length=1, max_length=32
    )


class Builtin(Closed):
    session_display_name: Naming = Naming(when="never")
    ask_user: AskUser | None = None


class Fallback(Closed):
    model_provider_id: UUID
    model: Model


class Config(Closed):
    model: Model
    fallbacks: list[Fallback] = Field(
        default=[],
        max_length=4,
        exclude_if=lambda value: not value,
        description="Tried in order when a provider is down, limited, out of quota or has retired the model",
    )
    system_prompt: str | None = None
    mcp: list[McpGrant] = Field(default=[])
    skills: list[SkillGrant] = Field(default=[])
    sandboxes: list[SandboxGrant] = Field(default=[])
    functions: list[FunctionGrant] = Field(default=[])
    volume: Volume = Volume()
    attachments: Switch = Switch(type="disabled")
    builtin: Builtin = Builtin()

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        for kind in ("mcp", "skills", "sandboxes", "functions"):
            _refuse_repeats(f"in {kind}, the name", (grant.name for grant in getattr(self, kind)))
        return self
