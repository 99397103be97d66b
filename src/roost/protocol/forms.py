"""The questions that an agent asks a person, and their answers."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StringConstraints

from roost.protocol.base import Closed, Portable, Wire, omitted

MAX_QUESTIONS = 4
MAX_ANSWER_CHARS = 65536


class Option(Wire):
    label: str
    description: str | None = omitted()


class SelectData(Wire):
    options: list[Option]
    multiple: StrictBool
    allow_other: StrictBool


class Select(Wire):
    type: Literal["select"] = "select"
    data: SelectData


class TextFieldData(Wire):
    multiline: StrictBool


class TextField(Wire):
    type: Literal["text"] = "text"
    data: TextFieldData


class Confirm(Wire):
    type: Literal["confirm"] = "confirm"


class CustomData(Wire):
    id: str
    props: Any


class Custom(Wire):
    type: Literal["custom"] = "custom"
    data: CustomData


Widget = Annotated[Select | TextField | Confirm | Custom, Field(discriminator="type")]


class Rules(Wire):
    """What an answer must keep to. A number is typed as text."""

    format: Literal["email", "uri", "date", "date-time", "number", "integer"] | None = omitted()
    minimum: int | float | None = omitted()
    maximum: int | float | None = omitted()
    min_length: int | None = omitted()  # in characters, or in choices
    max_length: int | None = omitted()


class Question(Wire):
    id: str
    prompt: str
    header: str | None = omitted()
    required: bool
    widget: Widget
    default: str | bool | list[str] | None = omitted()  # an answer to start from
    rules: Rules | None = omitted()


class Form(Wire):
    questions: list[Question]
    server: str | None = omitted()  # the handle of the MCP server that asks, when the agent does not


class Value(Closed):
    value: Annotated[Any, Portable]


class Given(Closed):
    type: Literal["answered"]
    data: Value


class Skipped(Closed):
    type: Literal["skipped"]


class Unsupported(Closed):
    type: Literal["unsupported"]


class Answer(Closed):
    question_id: str
    outcome: Annotated[Given | Skipped | Unsupported, Field(discriminator="type")]


class Answers(Wire):
    answers: list[Answer]


class Submitted(Wire):
    type: Literal["submitted"]
    data: Answers


class Declining(Wire):
    message: Annotated[str, StringConstraints(max_length=MAX_ANSWER_CHARS)] | None = omitted()


class Declined(Wire):
    type: Literal["declined"]
    data: Declining


class Expired(Wire):
    type: Literal["expired"] = "expired"


FormReply = Annotated[Submitted | Declined, Field(discriminator="type")]
Resolution = Annotated[Submitted | Declined | Expired, Field(discriminator="type")]
