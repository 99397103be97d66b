"""The model that Roost runs itself: finding its file, and remembering it in the data directory."""

import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

from roost.cli.messages import tell
from roost.models.embedded import hub
from roost.models.embedded.files import LocalModelError, check_weights, read_template, require_extra
from roost.models.embedded.process import Launch
from roost.settings import Settings

MEMORY_FILE = "local-model.json"
DEFAULT_WINDOW = 16_384


class LocalModel(BaseModel):
    weights: Path
    reference: str | None = None  # on Hugging Face, if it came from there
    template: Path | None = None
    context_window: int = DEFAULT_WINDOW
    # Chosen although a hosted key was set. That key must not quietly take over at the next start.
    over_hosted_key: bool = False

    def launch(self, settings: Settings) -> Launch:
        require_extra()
        check_weights(self.weights)
        return Launch(
            name=self.weights.stem,
            weights=str(self.weights),
            template=read_template(self.template) if self.template else None,
            context_window=self.context_window,
            threads=settings.local_model_threads,
        )


class Memory(BaseModel):
    """That the file exists at all means that the person has chosen, if only to have no local model."""

    model: LocalModel | None = None


def recall(settings: Settings) -> Memory | None:
    path = settings.data / MEMORY_FILE
    try:
        return Memory.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, UnicodeError, ValidationError):
        tell(f"{path} cannot be read. Choose the local model again with --local-model.")
        return None


def remember(settings: Settings, memory: Memory) -> None:
    draft = settings.data / f".{MEMORY_FILE}"
    with draft.open("w", encoding="utf-8") as file:
        file.write(memory.model_dump_json(indent=2) + "\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(settings.data / MEMORY_FILE)


def find(text: str, earlier: LocalModel | None) -> LocalModel:
    """Downloads the model if `text` is a Hugging Face reference."""
    require_extra()
    text = hub.DEFAULT_MODEL if text == "default" else text
    path = Path(text).expanduser()
    reference = hub.parse_reference(text)
    # models/small/typo.gguf reads as a reference too, but its directory gives it away.
    if reference is None or path.exists() or (reference.file and path.parent.is_dir()):
        if not path.exists():
            raise LocalModelError(
                f"There is no file {path}. --local-model takes a GGUF file, "
                'a Hugging Face reference such as OWNER/REPO:Q4_K_M, or "default".'
            )
        return LocalModel(weights=path.absolute())
    if earlier and earlier.reference == text and earlier.weights.exists():
        return LocalModel(weights=earlier.weights, reference=text)
    return LocalModel(weights=hub.download(reference, tell).absolute(), reference=text)


def tuned(model: LocalModel, settings: Settings) -> LocalModel:
    """With what --chat-template and --context-window say."""
    template = settings.chat_template.expanduser().absolute() if settings.chat_template else model.template
    window = settings.context_window or model.context_window
    return model.model_copy(update={"template": template, "context_window": window})
