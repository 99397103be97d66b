"""GGUF files from Hugging Face, kept in its usual cache.

`huggingface_hub` is imported inside functions, because it comes with the "local" extra.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx2
from rich.filesize import decimal

from roost.models.embedded.files import LocalModelError

DEFAULT_MODEL = "unsloth/Qwen3.5-4B-GGUF/Qwen3.5-4B-Q4_K_M.gguf"
DEFAULT_MODEL_SUMMARY = "Qwen3.5 4B (2.7 GB, Apache-2.0)"
USUAL_QUANTIZATION = "Q4_K_M"

_REFERENCE = re.compile(
    r"(?:hf://|(?:https://)?(?:huggingface|hf)\.co/)?"
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)"
    r"(?::(?P<quantization>[\w.-]+)"
    r"|(?:/(?:blob|resolve)/(?P<revision>[^/]+))?/(?P<file>[^?]+\.gguf)(?:\?.*)?"
    r"|/?)"
)
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True, slots=True)
class Reference:
    repository: str
    revision: str | None
    file: str | None
    quantization: str | None


@dataclass(slots=True)
class Progress:
    """In bytes, of the file that is being fetched."""

    done: int = 0
    total: int | None = None


def parse_reference(text: str) -> Reference | None:
    """Reads OWNER/REPO, OWNER/REPO:QUANTIZATION, OWNER/REPO/FILE.gguf, or the address of a file's page."""
    match = _REFERENCE.fullmatch(unquote(text))
    return Reference(**match.groupdict()) if match else None


def download(reference: Reference, report: Callable[[str], None], progress: Progress | None = None) -> Path:
    """Keeps `progress` current. Without it, the library draws a bar on a terminal."""
    from huggingface_hub import errors

    repository = reference.repository
    try:
        file = reference.file or _choose_file(reference)
        first, *_ = [_fetch(reference, part, report, progress) for part in _parts(file)]
    except errors.GatedRepoError:
        message = f"{repository} is gated. Accept its terms on Hugging Face, and set HF_TOKEN."
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        message = f"Hugging Face has no repository {repository}. If it is private, set HF_TOKEN."
    except (errors.RemoteEntryNotFoundError, errors.RevisionNotFoundError):
        message = f"The Hugging Face repository {repository} has no file {reference.file}."
    except (OSError, httpx2.HTTPError, errors.XetDownloadError) as error:
        reason = " ".join(str(error.__cause__ or error).split())
        message = f"Could not download {repository} from Hugging Face: {reason}"
    else:
        return first
    raise LocalModelError(message)


def _choose_file(reference: Reference) -> str:
    from huggingface_hub import list_repo_files

    # An mmproj file holds a vision encoder, not a model.
    files = [
        name
        for name in list_repo_files(reference.repository)
        if name.endswith(".gguf") and "mmproj" not in name.lower() and name == _parts(name)[0]
    ]
    if not files:
        raise LocalModelError(f"{reference.repository} holds no GGUF file. Look for a GGUF edition of it.")
    if len(files) == 1 and not reference.quantization:
        return files[0]
    wanted = re.escape(reference.quantization or USUAL_QUANTIZATION)
    match [name for name in files if re.search(rf"\b{wanted}\b", name, re.IGNORECASE)]:
        case [only]:
            return only
        case several:
            choices = ", ".join(several or files)
            raise LocalModelError(f"Name one file, as {reference.repository}/FILE. It has: {choices}")


def _parts(file: str) -> list[str]:
    """A large model is split into numbered files. llama.cpp opens the first, and finds the rest."""
    if not (match := _PART.search(file)):
        return [file]
    stem, count = file[: match.start()], match[1]
    return [f"{stem}-{number:05}-of-{count}.gguf" for number in range(1, max(int(count), 1) + 1)]


def _fetch(reference: Reference, file: str, report: Callable[[str], None], progress: Progress | None) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    repository, revision = reference.repository, reference.revision
    if isinstance(cached := try_to_load_from_cache(repository, file, revision=revision), str):
        return Path(cached)
    size = get_hf_file_metadata(hf_hub_url(repository, file, revision=revision)).size
    report(f"Downloading {file} ({decimal(size or 0)}) from {repository} on Hugging Face.")
    bar = _bar_into(progress, size) if progress else None
    return Path(hf_hub_download(repository, file, revision=revision, tqdm_class=bar))


def _bar_into(progress: Progress, size: int | None) -> Any:
    from huggingface_hub.utils.tqdm import tqdm

    progress.done, progress.total = 0, size

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            # A Xet download has two bars, for bytes received and bytes written. The one ahead counts.
            self.n += n or 0
            progress.done = min(max(progress.done, int(self.n)), size or 0)

    return Bar
