"""The server's log, on stderr: lines for people, or one JSON object a line."""

import json
import logging
import re
from datetime import UTC, datetime
from typing import Any

from roost.settings import Settings
from roost.telemetry import context, tracebacks
from roost.telemetry.measurements import RequestAnswered, RunEnded

_activity = logging.getLogger("roost.activity")

# Roost's own lines hold none of these. Those of a library, or a quoted error, might.
_SECRETS = [
    (re.compile(r"(sbk_[a-z]{2}_|\bBearer |/v1/downloads/)[\w.~+/=-]+"), r"\1[hidden]"),
    (re.compile(r"(://)[^\s/]+@"), r"\1[hidden]@"),
    (re.compile(r"(?<=\S)([?#])[\w.%-]+=[^\s'\"]*"), r"\1[hidden]"),
    (re.compile(r"(input_value=).*"), r"\1[hidden]"),
]
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))} | {ord("\n"): "\n  "}


def configure(settings: Settings) -> None:
    output = logging.StreamHandler()
    output.setFormatter(JsonFormat() if settings.log_format == "json" else TextFormat())
    logging.basicConfig(level=logging.WARNING, handlers=[output])
    logging.getLogger("roost").setLevel(logging.INFO)
    logging.captureWarnings(True)


def answered(measured: RequestAnswered, client: str | None) -> None:
    fields = {"method": measured.method, "route": measured.route, "status": measured.status, "client": client}
    _activity.info("Request answered", extra={"fields": fields | _duration(measured.secs)})


def run_ended(measured: RunEnded) -> None:
    fields = {
        "session_id": measured.session_id,
        "run_id": measured.run_id,
        "outcome": measured.outcome,
        "code": measured.code,
    }
    _activity.info("Run ended", extra={"fields": fields | _duration(measured.secs)})


def _duration(secs: float) -> dict[str, Any]:
    return {"duration_ms": round(secs * 1000, 1)}


class JsonFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
            **_fields(record),
        }
        if failure := _failure(record):
            line["exception"] = failure
        return json.dumps(line, default=str)


class TextFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={value}" for name, value in _fields(record).items())
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {_message(record)}{fields}"
        # A name that a user chose must not be able to start a line, or to steer a terminal.
        return "\n".join(filter(None, (line, _failure(record)))).translate(_CONTROLS)


def _message(record: logging.LogRecord) -> str:
    message = record.getMessage()
    if record.name == "asyncio":  # it goes on to quote a task's exception, or a callback's arguments
        return re.split(r"[(\n]", message, maxsplit=1)[0]
    return message if record.name == _activity.name else _without_secrets(message)


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = context.current.get()._asdict() | getattr(record, "fields", {})
    return {name: value for name, value in fields.items() if value is not None}


def _failure(record: logging.LogRecord) -> str | None:
    error = record.exc_info[1] if record.exc_info else None
    return None if error is None else _without_secrets(tracebacks.describe(error))


def _without_secrets(text: str) -> str:
    for secret, mask in _SECRETS:
        text = secret.sub(mask, text)
    return text
