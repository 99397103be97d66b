"""A real, tiny model behind the real llama.cpp server.

It is too small to be a useful agent, and its templates are tuned to one question, `QUESTION`.
With `real_model`, that yields a call of the first tool with {"city": "Tokyo"}, and a result yields a
sentence. `real_thinking_model` thinks briefly before it answers.
"""

import hashlib
import secrets
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the weather in Tokyo?"
DATA = Path(__file__).with_name("real_model_data")
CACHE = Path(__file__).parents[2] / ".cache" / "models"
TOOL_CALLS_TEMPLATE = DATA / "tool-calls.jinja"
THINKING_TEMPLATE = DATA / "thinking.jinja"


@dataclass(frozen=True)
class RealModel:
    port: int
    api_key: str
    gguf: Path
    template: Path
    name = "smollm2-135m"
    context_window = 8192

    def base_url(self, format):
        return f"http://127.0.0.1:{self.port}" + ("" if format == "anthropic" else "/v1")


@pytest.fixture(scope="session")
def real_model_gguf():
    """The model as a GGUF file, downloaded and converted once for all test runs."""
    recipe = hashlib.sha256((DATA / "to_gguf.py").read_bytes()).hexdigest()[:12]
    gguf = CACHE / recipe / f"{RealModel.name}.gguf"
    gguf.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not gguf.exists():
            from huggingface_hub import hf_hub_download

            for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
                source = Path(hf_hub_download(REPOSITORY, name, local_dir=CACHE / "source")).parent
            partial = gguf.with_suffix(".partial")
            subprocess.run([sys.executable, DATA / "to_gguf.py", source, partial], check=True)
            partial.rename(gguf)
    return gguf


@contextmanager
def _serve(gguf, template, thinking_tokens, log):
    api_key = secrets.token_hex(16)
    arguments = [gguf, template, RealModel.name, api_key, str(thinking_tokens)]
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [sys.executable, DATA / "serve.py", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as server,
    ):
        try:
            address = server.stdout.readline()
            assert address, log.read_text()
            yield RealModel(int(address.rpartition(":")[2]), api_key, gguf, template)
        finally:
            server.kill()


@pytest.fixture(scope="session")
def real_model(real_model_gguf, tmp_path_factory):
    with _serve(real_model_gguf, TOOL_CALLS_TEMPLATE, 0, tmp_path_factory.mktemp("llama") / "log") as model:
        yield model


@pytest.fixture(scope="session")
def real_thinking_model(real_model_gguf, tmp_path_factory):
    with _serve(real_model_gguf, THINKING_TEMPLATE, 12, tmp_path_factory.mktemp("llama") / "log") as model:
        yield model
