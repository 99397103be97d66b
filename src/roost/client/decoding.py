"""From JSON to the protocol's types and back, keeping whatever a newer server has added."""

from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from roost.client.errors import UnexpectedAnswer
from roost.protocol.base import JsonObject, Wire
from roost.protocol.events import Logged


class Unknown(Wire):
    """An object of a kind that is newer than this client, such as a block or a widget."""

    model_config = ConfigDict(extra="allow")


class UnknownEvent(Logged):
    """An event of a type that is newer than this client. Its fields are attributes."""

    model_config = ConfigDict(extra="allow")


def read(kind: Any, value: Any) -> Any:
    try:
        return _adapter(kind).validate_python(value, extra="allow")
    except ValidationError:
        return _read_in_parts(kind, value)


def as_json(value: object) -> Any:
    """Plain data for `json.dumps`. Unlike `model_dump`, it gives an answer as the server sent it."""
    match value:
        case BaseModel():
            fields = type(value).model_fields
            unset = fields.keys() - value.model_fields_set - {"type"}
            aliases = {name: field.alias for name, field in fields.items()}
            return {aliases.get(name) or name: as_json(each) for name, each in value if name not in unset}
        case Mapping():
            return {name: as_json(each) for name, each in value.items()}
        case list() | tuple():
            return [as_json(each) for each in value]
        case _:
            return to_jsonable_python(value)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _read_in_parts(kind: Any, value: Any) -> Any:
    """Finds the part that is new: a value outside a closed set or a limit, or a member of a union."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return read(inner[0], value)
    if origin is Literal and isinstance(value, str):
        return value
    if origin is list and isinstance(value, list):
        return [read(inner[0], item) for item in value]
    if origin in (Union, UnionType):
        members = [member for member in inner if member is not NoneType]
        if len(members) == 1:
            return read(members[0], value)
        if isinstance(value, dict) and all(map(_is_model, members)):
            return read(_member_for(members, value), value)
    if _is_model(kind) and isinstance(value, dict):
        return _build(kind, value)
    raise UnexpectedAnswer(f"The answer has a {type(value).__name__} where Roost's API has {_name(kind)}.")


def _build(model: type[BaseModel], value: JsonObject) -> BaseModel:
    rest, known = dict(value), {}
    for name, field in model.model_fields.items():
        if (key := field.alias or name) in rest:
            known[name] = read(field.annotation, rest.pop(key))
        elif field.is_required():
            raise UnexpectedAnswer(f'The answer lacks "{key}", which Roost\'s API has in {model.__name__}.')
    built = model.model_construct(**known)
    object.__setattr__(built, "__pydantic_extra__", rest)
    return built


def _member_for(members: list[type[BaseModel]], value: JsonObject) -> type[BaseModel]:
    for name in members[0].model_fields:
        tags = {_tags(member, name): member for member in members}
        if all(tags) and len(tags) == len(members):
            for own, member in tags.items():
                if value.get(name) in own:
                    return member
            break
    return UnknownEvent if issubclass(members[0], Logged) else Unknown


def _tags(model: type[BaseModel], name: str) -> tuple[Any, ...]:
    field = model.model_fields.get(name)
    return get_args(field.annotation) if field and get_origin(field.annotation) is Literal else ()


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _name(kind: Any) -> str:
    return str(getattr(kind, "__name__", "something else"))
