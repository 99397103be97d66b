"""A package whose tools are Python functions."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from roost.features.functions.package import Call
from roost.protocol.errors import RoostError
from roost.protocol.packages import FunctionManifest, FunctionTool
from roost.tools.failure import Failure
from roost.tools.source import Output

T = TypeVar("T")

_threads = ThreadPoolExecutor(max_workers=4, thread_name_prefix="files")


class Arguments(BaseModel):
    """A tool's input schema. Its docstring is the tool's description."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


@dataclass(frozen=True)
class NativePackage:
    name: str
    description: str
    tools: dict[str, tuple[type[BaseModel], Callable[[Call, Any], Awaitable[Output]]]]

    @cached_property
    def manifest(self) -> FunctionManifest:
        functions = [_described(name, arguments) for name, (arguments, _) in self.tools.items()]
        return FunctionManifest(name=self.name, description=self.description, functions=functions)

    async def call(self, call: Call) -> Output:
        model, run = self.tools[call.tool]
        try:
            arguments = model.model_validate(call.arguments)
        except ValidationError as error:
            raise Failure(" ".join(f"{each['loc'][0]}: {each['msg']}." for each in error.errors())) from None
        try:
            return await run(call, arguments)
        except RoostError as error:
            raise Failure(str(error)) from None


async def in_file_thread(work: Callable[[], T]) -> T:
    """Runs short blocking work. If cancelled, it waits for the work, so that no write outlasts its call."""
    future = asyncio.get_running_loop().run_in_executor(_threads, work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(asyncio.shield(future), return_exceptions=True)
        raise


def _described(name: str, arguments: type[BaseModel]) -> FunctionTool:
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)  # titles add nothing, and cost tokens in every request
    description = " ".join(inspect.cleandoc(schema.pop("description")).split())
    return FunctionTool(name=name, description=description, input_schema=schema, output_schema={})
