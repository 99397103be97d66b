"""The choice of an embedded model, kept in the data directory."""

import os
from pathlib import Path

from pydantic import BaseModel

from roost.models.embedded.files import check_weights, read_template, require_extra
from roost.models.embedded.process import Launch
from roost.settings import Settings

CHOICE_FILE = "local-model.json"
DEFAULT_WINDOW = 16_384


class LocalModel(BaseModel):
    weights: Path
    reference: str | None = None  # on Hugging Face, if it came from there
    template: Path | None = None
    context_window: int = DEFAULT_WINDOW
    # Chosen although a hosted key was set. That key must not quietly take over at the next start.
    over_hosted_key: bool = False
    # False for one that was downloaded in the console, where the starter's model is a choice of its own.
    for_starter: bool = True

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


class SavedChoice(BaseModel):
    """The file exists once the person has chosen, even if the choice was to have no local model."""

    model: LocalModel | None = None


def save_choice(settings: Settings, choice: SavedChoice) -> None:
    temporary = settings.data / f".{CHOICE_FILE}"
    with temporary.open("w", encoding="utf-8") as file:
        file.write(choice.model_dump_json(indent=2) + "\n")
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(settings.data / CHOICE_FILE)
