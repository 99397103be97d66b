"""A typed Python function as a tool."""

import asyncio
import contextvars
import functools
import inspect
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, overload

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from roost.client.sync_async import P, T, resolved
from roost.protocol.base import JsonObject
from roost.protocol.clients import ClientResult, ClientTool

MAX_RESULT_CHARS = 65536

logger = logging.getLogger("roost.client")


class ToolError(Exception):
    """Tells the model what went wrong in a tool. Of any other exception it learns only the type."""


class Tool(Generic[P, T]):
    """What `@tool` makes. Calling it calls the function."""

    def __init__(self, function: Callable[P, T], name: str | None, description: str | None) -> None:
        if not hasattr(function, "__name__"):  # the model could override what a partial has bound
            raise TypeError(f"A tool is a function or a method. Wrap this {type(function).__name__} in one.")
        for parameter in inspect.signature(function).parameters.values():
            if parameter.name in ("self", "cls") and parameter.annotation is parameter.empty:
                bound = f"tool(instance.{function.__name__})"
                raise TypeError(
                    f"The model would be asked for `{parameter}`. Write {bound} instead of @tool."
                )
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"A model gives arguments by name, so a tool cannot take `{parameter}`.")
        functools.update_wrapper(self, function)
        self._function = function
        # Pydantic validates a function's arguments by calling it, so it gets a twin that returns them.
        twin: Any = functools.wraps(function)(lambda **arguments: arguments)
        self._arguments: TypeAdapter[JsonObject] = TypeAdapter(twin)
        self.declaration = ClientTool(
            name=name or function.__name__,
            description=description or inspect.getdoc(function) or "",
            parameters=self._arguments.json_schema(),
        )

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._function(*args, **kwargs)


@overload
def tool(
    function: Callable[P, T], *, name: str | None = None, description: str | None = None
) -> Tool[P, T]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None
) -> Callable[[Callable[P, T]], Tool[P, T]]: ...
def tool(
    function: Callable[..., Any] | None = None, *, name: str | None = None, description: str | None = None
) -> Any:
    """Makes a function, plain or async, into a tool for `session.serve`.

    The model is shown its name, its docstring, and a schema made from its annotations.
    """
    make = functools.partial(Tool, name=name, description=description)
    return make if function is None else make(function)


async def perform(tool: Tool[..., Any], given: JsonObject) -> ClientResult:
    """Whatever the function does, the model gets a result."""
    try:
        value = await _call(tool._function, _checked(tool, given))
        return _result(value if isinstance(value, str) else to_json(value, serialize_unknown=True).decode())
    except ToolError as error:
        return _result(str(error), is_error=True)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from error
        logger.exception("The tool %s failed.", tool.declaration.name)
        return _result(f"The tool failed with {type(error).__name__}.", is_error=True)


def _checked(tool: Tool[..., Any], given: JsonObject) -> JsonObject:
    try:
        return tool._arguments.validate_json(to_json(given))
    except ValidationError as invalid:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in invalid.errors())
        raise ToolError(f"The tool did not run, because of its arguments. {'; '.join(faults)}") from None


async def _call(function: Callable[..., Any], arguments: JsonObject) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(**arguments)

    def call() -> Any:
        try:
            return function(**arguments)
        except StopIteration as error:  # a future cannot carry it, and would never end
            raise RuntimeError("The tool raised StopIteration.") from error

    # Not the loop's own few threads: slow tools would fill them, and the lease's pings need them for DNS.
    thread = ThreadPoolExecutor(1, thread_name_prefix="roost.tool")
    running = thread.submit(contextvars.copy_context().run, call)
    thread.shutdown(wait=False)
    return await resolved(await asyncio.wrap_future(running))


def _result(text: str, is_error: bool = False) -> ClientResult:
    if len(text) > MAX_RESULT_CHARS:
        note = f"\n[Cut here. The whole result has {len(text)} characters.]"
        text = text[: MAX_RESULT_CHARS - len(note)] + note
    return ClientResult(text=text.encode(errors="replace").decode(), is_error=is_error)
