"""The backend of a page that designs a shirt. It keeps the API key, and gives each visitor one session."""

import argparse
import socket
from pathlib import Path
from uuid import UUID

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse

from publishing import publish
from roost.client import Roost

PROMPT = "Help the visitor design a shirt. Offer colours as swatches, and then draw the shirt."
COLOUR = {"type": "string", "pattern": "^#[0-9a-fA-F]{6}$"}
SWATCHES = {
    "type": "custom",
    "id": "swatches",
    "description": "Lets the visitor pick one of several colours.",
    "props": {
        "type": "object",
        "properties": {"colours": {"type": "array", "items": COLOUR, "minItems": 1}},
        "required": ["colours"],
    },
    "answer": COLOUR,
}


def backend(roost: Roost, agent_id: UUID) -> FastAPI:
    app = FastAPI()

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(Path(__file__).with_suffix(".html"))

    @app.post("/session")
    def start_session() -> dict[str, str | None]:
        # A real shop would check here who the visitor is.
        scopes = ["read_messages", "chat", "app_tools"]
        session = roost.sessions.create(agent_id, session_token={"scopes": scopes})
        return {"url": f"{roost.url}/v1/sessions/{session.id}", "token": session.token}

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8802)
    with socket.create_server(("127.0.0.1", parser.parse_args().port)) as listener, Roost() as roost:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = {"system_prompt": PROMPT, "builtin": {"ask_user": {"widgets": [SWATCHES]}}}
        agent_id = publish(roost, "Shirt designer", config)
        roost.agents.set_security(agent_id, allowed_origins=[origin])
        print(f"Open {origin}", flush=True)
        uvicorn.Server(uvicorn.Config(backend(roost, agent_id), log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
