"""What the embedded model needs on this machine: its libraries, its weights and perhaps a template."""

from importlib.util import find_spec
from pathlib import Path

INSTALL_EXTRA = 'install Roost with its "local" extra, or run: pip install xllamacpp huggingface-hub'
NOT_IN_A_CLUSTER = (
    "A cluster does not run the embedded model. Serve the model with llama.cpp, Ollama or vLLM, "
    "and connect that server as a model provider."
)


class LocalModelError(Exception):
    """The message names the cause, for the person who started Roost."""


def has_extra() -> bool:
    return all(find_spec(name) for name in ("xllamacpp", "huggingface_hub"))


def require_extra() -> None:
    if not has_extra():
        raise LocalModelError(f"To run a local model, {INSTALL_EXTRA}")


def check_weights(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise LocalModelError(f"Cannot read the model {path}: {error.strerror}.") from None
    if magic != b"GGUF":
        raise LocalModelError(f"{path} is not a GGUF file, the only format that llama.cpp loads.")


def read_template(path: Path) -> str:
    try:
        template = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LocalModelError(f"Cannot read the chat template {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise LocalModelError(f"The chat template {path} is not UTF-8 text.") from None
    if not template.strip():
        raise LocalModelError(f"The chat template {path} is empty.")
    return template
