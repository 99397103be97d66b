"""Turns what went wrong with a provider into a code, a remedy and a message for people."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from roost.models.call import Endpoint, ModelError, Remedy, TlsError
from roost.models.strict_json import fix_surrogates, parse
from roost.protocol.base import JsonObject
from roost.protocol.events import FailureCode

MAX_QUOTE_CHARS = 500
MAX_EXPLANATION_CHARS = 2000  # of why a request was refused or stopped

_WITHHELD = "That input will not be sent again. Put it another way to go on."


class Fault(Exception):
    """A failure that Roost noticed. `what` completes the sentence "The model provider X ..."."""

    def __init__(self, code: FailureCode, what: str, remedy: Remedy = "none") -> None:
        super().__init__(what)
        self.code: FailureCode = code
        self.what = what
        self.remedy: Remedy = remedy


class TlsFault(Fault):
    pass


class TimeFault(Fault):
    pass


class OwnFault(Fault):
    """The cause is in this server and not in the provider, so `what` is the whole message."""


def out_of_files() -> OwnFault:
    what = "Roost could not call the model, because its own server is out of open files."
    return OwnFault("internal", f"{what} Try again, or have the administrator raise that limit.", "retry")


def stalled(seconds: float) -> TimeFault:
    what = f"sent no content for {seconds:g} seconds. Try again, or raise ROOST_MODEL_IDLE_TIMEOUT_SECS."
    return TimeFault("provider_unavailable", what, "retry")


def too_slow(seconds: float) -> TimeFault:
    what = f"had not finished its reply after {seconds:g} seconds. Ask for less at a time"
    return TimeFault("provider_unavailable", f"{what}, or raise ROOST_MODEL_CALL_TIMEOUT_SECS.")


def ended_early() -> Fault:
    return Fault("provider_unavailable", "broke off its reply. Try again.", "retry")


def malformed() -> Fault:
    return Fault("bad_reply", "sent a reply that Roost cannot read. Check the provider's format.", "retry")


def too_large() -> Fault:
    return Fault("bad_reply", "sent a reply larger than ROOST_MAX_MODEL_REPLY_BYTES allows.")


def refused(reason: str) -> ModelError:
    """For a reply that ended as a refusal. The same input would be refused with every later message."""
    message = f"The model, or its provider's content filter, refused the latest input. {_WITHHELD}"
    quoted = f"{message} ({' '.join(reason.split())})" if reason.strip() else message
    return ModelError("content_refused", quoted, unquoted=message)


class ProviderError(Exception):
    """A failure that the provider reported, with an HTTP status or inside its stream."""

    def __init__(self, body: Any, status: int | None = None, retry_after: float | None = None) -> None:
        error = _error_in(body)
        code = error.get("code")
        self.status = status or (code if isinstance(code, int) and 400 <= code < 600 else None)
        layers = [error, *_relayed(error)]
        texts = (str(layer.get("message") or layer.get("detail") or "") for layer in layers)
        self.message = fix_surrogates(": ".join(filter(None, texts)))
        labels = (label for layer in layers for label in _labels(layer))
        self._words = " ".join([*(label for label in labels if isinstance(label, str)), self.message[:4000]])
        self.quote_chars = MAX_QUOTE_CHARS
        # Not among the words that are matched, since it describes what the agent did.
        if explanation := " ".join(filter(None, map(_misalignment, layers))):
            self.message = f"{self.message} {fix_surrogates(explanation)}"
            self.quote_chars = MAX_EXPLANATION_CHARS
        self.retry_after = retry_after
        if retry_after is None:
            self.retry_after = _wait_in_words(f"{self._words} {error.get('details')}")

    @classmethod
    def from_response(cls, status: int, headers: Mapping[str, str], body: bytes) -> "ProviderError":
        try:
            parsed = parse(body)
        except ValueError:
            parsed = "" if body.lstrip().startswith(b"<") else body.decode(errors="replace")
        return cls(parsed, status, _retry_after(headers))

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self._words, re.IGNORECASE | re.DOTALL) is not None


def _error_in(body: Any) -> JsonObject:
    if isinstance(body, list) and body:  # Gemini wraps its error in an array
        body = body[0]
    error = (body.get("error") or body) if isinstance(body, dict) else body
    if isinstance(error, dict) and "Message" in error:  # as AWS spells it when it denies access
        return {"message": error["Message"], **error}
    return error if isinstance(error, dict) else {"message": error}


def _labels(error: JsonObject) -> list[Any]:
    details = error.get("details")
    precise = details.get("error_code") if isinstance(details, dict) else None  # Anthropic's
    return [*(error.get(key) for key in ("type", "code", "status", "param")), precise]


def _misalignment(error: JsonObject) -> str:
    """What OpenAI's monitor saw the agent do."""
    match error:
        case {"misalignment": {"detailed_explanation": str(said)} | {"error_type": str(said)}}:
            return said
    return ""


def _relayed(error: JsonObject) -> list[JsonObject]:
    """OpenRouter says only "Provider returned error", and keeps that provider's own error beside it."""
    match error:
        case {"metadata": {"raw": str(raw)}}:
            try:
                return [_error_in(parse(fix_surrogates(raw).encode()))]
            except ValueError:
                return [{"message": raw}]
    return []


def _wait_in_words(words: str) -> float | None:
    """Gemini sends no Retry-After, and an error inside a stream cannot."""
    wait = re.search(r"(?:(?:try again|retry) in |retryDelay\W+)(\d{1,6}(?:\.\d+)?)(m?s)\b", words, re.I)
    return float(wait[1]) / (1000 if wait[2] == "ms" else 1) if wait else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None


_NO_CREDIT = (
    r"insufficient_quota|billing_error|billing_hard_limit|credit balance|specified .{,20}usage limit"
    r"|spend_limit_reached"
)
_BAD_KEY = r"authentication_error|invalid_api_key|api key not valid|incorrect api key|pass a valid api key"
_NO_MODEL = (
    r"model_not_found|DeploymentNotFound|not_found_error.{,20}model:|(unknown|invalid|no such) model"
    r"|\bmodels?\b.{,300}\b(not found|not exist)|not a valid model|no endpoints found for"
    r"|model identifier is invalid"
)
_OVERFLOW = "|".join(
    (
        r"(prompt|input) (is )?too long|request.too.large",
        r"(exceed|longer than|greater than).{,30}context.(length|limit|size|window)",
        r"context.(length|limit|size|window).{,12}(exceed|is only|of only)|configured context size",
        r"maximum (context|model|prompt|allowed input) length|prompt exceeds max length",
        r"(exceeds|greater than).{,10}max_model_len|range of input length should be",
        r"prompt token count.{,40}exceeds|too many input tokens",
        r".inputs. (tokens \+ .max_new_tokens. must be|must have less than)",
        r"input token count.{,40}exceeds|model token limit|reduce the length of the messages",
    )
)
_FILTERED = (
    r"content_filter|content_policy|invalid_prompt|(bio|cyber)_policy|policy_violation"
    r"|data_inspection_failed|content exists risk|input was flagged for"
)
_LASTING = r"invalid_|not_found|_policy|image_|_mismatch"  # the types of error that no wait cures
_STALE_THINKING = "|".join(
    (
        r"signature.{,40}thinking|thinking.{,40}signature|invalid .data. in .redacted_thinking",
        r"thinking.{,60}cannot be modified|bound to a different",
        r"invalid_encrypted_content|encrypted content.{,200}could not be|item with id .rs_",
        r"provided without its required|(corrupted|invalid) thought.signature|thought.signature is not valid",
    )
)


def _diagnose(reported: ProviderError, model: str | None) -> Fault:
    # Words matter more than the status: a stream has none, and gateways put their own on what they relay.
    status, says = reported.status, reported.says
    if says("misalignment_policy_violation"):  # it is about what the agent did, so no rewording is advised
        advice = "Review what the agent has done before you go on. Nothing was undone."
        return Fault("safety_stop", f"stopped the agent, which may have acted against its task. {advice}")
    if status == 402 or says(_NO_CREDIT):
        return Fault("provider_quota", "has no credit or quota left for this key. Check its billing.")
    if says("anthropic-workspace-id"):
        advice = "Put the id of an Anthropic workspace in the provider's headers, as anthropic-workspace-id."
        return Fault("provider_auth", f"needs to know which workspace this key acts in. {advice}")
    if status == 401 or says(_BAD_KEY):
        return Fault("provider_auth", "refused the API key. Give the provider a valid key.")
    if says("tool_use_failed"):  # Groq's: it checks calls itself, and blames the request for a bad one
        return Fault("bad_reply", "could not read its model's tool call. Try again.", "retry")
    if status == 413 or says(_OVERFLOW):
        advice = "Check the agent's context_window, or start a new session."
        return Fault("context_overflow", f"found the conversation too long for the model. {advice}", "trim")
    if says(_STALE_THINKING):
        return Fault("provider_refused", "refused the model's earlier thinking.", "drop_thinking")
    if says(_FILTERED):
        return Fault("content_refused", f"refused the latest input under its content policy. {_WITHHELD}")
    if model and says(_NO_MODEL):
        advice = "Check the agent's model name, and that the key may use it."
        return Fault("model_not_found", f'does not know the model "{model}". {advice}')
    if status == 403 or says("permission_error"):
        return Fault("provider_auth", "denied access. Check what the API key is allowed to use.")
    if status == 429 or says("rate_limit|too_many_requests|resource_exhausted"):
        return Fault("provider_rate_limited", "is limiting this key's requests. Try again later.", "retry")
    if status in (404, 405, 501) and not says("no endpoints found"):  # OpenRouter's, for an unmet need
        return Fault("provider_refused", "has no such API at its base URL. Check the URL and the format.")
    if status and status < 400:
        return Fault("provider_refused", "answered with a redirect. Set its base URL to the final address.")
    if status in (408, 409) or (status >= 500 if status else not says(_LASTING)):
        return Fault("provider_unavailable", "is overloaded or failing. Try again later.", "retry")
    return Fault("provider_refused", "refused the request. Check the agent's model settings.")


def explain(failure: Fault | ProviderError, endpoint: Endpoint, model: str | None = None) -> ModelError:
    key = endpoint.api_key.strip()
    fault = failure if isinstance(failure, Fault) else _diagnose(failure, model)
    if isinstance(fault, OwnFault):
        return ModelError(fault.code, fault.what, fault.remedy)
    message = f'The model provider "{endpoint.name}" {fault.what}'
    if endpoint.access.auth and isinstance(failure, ProviderError) and fault.code == "provider_auth":
        message = f'The model provider "{endpoint.name}" refused its credentials. Check them and their roles.'
    if isinstance(failure, Fault):
        kind = TlsError if isinstance(fault, TlsFault) else ModelError
        return kind(fault.code, _without_key(message, key), fault.remedy)
    quote = " ".join(_without_key(failure.message, key).split())[: failure.quote_chars]
    unquoted = f"{message} (HTTP {failure.status})" if failure.status else message
    if detail := ": ".join(filter(None, (f"HTTP {failure.status}" if failure.status else "", quote))):
        message += f" ({detail})"
    return ModelError(fault.code, message, fault.remedy, failure.retry_after, unquoted)


def _without_key(text: str, key: str) -> str:
    if len(key) < 8:
        # A placeholder such as "x" would otherwise be cut out of the middle of ordinary words.
        return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", text) if key else text
    # Providers also echo a key cut short, escaped or partly masked.
    words = text.replace(key, "[key]").split(" ")
    return " ".join("[key]" if key[:12] in word or key[-8:] in word else word for word in words)
