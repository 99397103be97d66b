"""The model that Roost runs itself: finding its file, and recalling an earlier choice."""

from pathlib import Path

from pydantic import ValidationError

from roost.cli.messages import tell
from roost.models.embedded import hub
from roost.models.embedded.files import LocalModelError, require_extra
from roost.models.embedded.saved_choice import CHOICE_FILE, LocalModel, SavedChoice
from roost.settings import Settings


def saved_choice(settings: Settings) -> SavedChoice | None:
    path = settings.data / CHOICE_FILE
    try:
        return SavedChoice.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, UnicodeError, ValidationError):
        tell(f"{path} cannot be read. Choose the local model again with --local-model.")
        return None


def find(text: str, earlier: LocalModel | None) -> LocalModel:
    """Downloads the model if `text` is a Hugging Face reference."""
    require_extra()
    text = hub.DEFAULT_MODEL if text == "default" else text
    path = Path(text).expanduser()
    reference = hub.parse_reference(text)
    # models/small/typo.gguf is a valid reference too, but is read as a path if its directory exists.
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


def with_flags(model: LocalModel, settings: Settings) -> LocalModel:
    """Applies --chat-template and --context-window."""
    template = settings.chat_template.expanduser().absolute() if settings.chat_template else model.template
    window = settings.context_window or model.context_window
    return model.model_copy(update={"template": template, "context_window": window})
