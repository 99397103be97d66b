"""A tool that asks a person in whichever way its connection has. Run as a script, it is a stdio server."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, ElicitationResult, MCPServer, Resolve
from pydantic import BaseModel, Field


class Party(BaseModel):
    guests: int = Field(ge=1, le=8, title="人数")


def party():
    return Elicit("何名様ですか?", Party)


def book(answer: Annotated[ElicitationResult[Party], Resolve(party)]) -> str:
    return (
        f"Booked for {answer.data.guests}." if answer.action == "accept" else f"Not booked: {answer.action}."
    )


if __name__ == "__main__":
    server = MCPServer("booking")
    server.tool()(book)
    server.run()
