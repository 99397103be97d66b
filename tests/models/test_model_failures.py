"""What a failed attempt is called, what may cure it, and what people are told."""

import json
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from roost.models.call import ModelError
from roost.testing import Raw, StreamError, Text
from support.model_client import every_format


@every_format
@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (400, "provider_refused", "none"),
        (401, "provider_auth", "none"),
        (402, "provider_quota", "none"),
        (403, "provider_auth", "none"),
        (408, "provider_unavailable", "retry"),
        (413, "context_overflow", "trim"),
        (429, "provider_rate_limited", "retry"),
        (500, "provider_unavailable", "retry"),
        (529, "provider_unavailable", "retry"),
    ],
)
async def test_a_status_decides_when_the_words_do_not(model, open_chat, form, status, code, remedy):
    model.fail(status, "Their words")

    failure = await open_chat(model, form).failure()

    assert (failure.code, failure.remedy) == (code, remedy)
    assert str(failure).startswith('The model provider "Acme" ')
    assert str(failure).endswith(f"(HTTP {status}: Their words)")


def relayed(raw):
    return {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}


OVERFLOW = ("context_overflow", "trim")
STALE = ("provider_refused", "drop_thinking")
THROTTLED = ("provider_rate_limited", "retry")


@pytest.mark.parametrize(
    ("status", "error", "expected"),
    [
        (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, OVERFLOW),
        (400, {"message": "input length and `max_tokens` exceed context limit: 190 + 20 > 200"}, OVERFLOW),
        (400, {"message": "Too long.", "code": "context_length_exceeded"}, OVERFLOW),
        (400, {"message": "Your input exceeds the context window of this model."}, OVERFLOW),
        (400, {"message": "This model's maximum context length is 4096 tokens."}, OVERFLOW),
        (400, {"message": "The prompt (length 9) is longer than the maximum model length of 8."}, OVERFLOW),
        (500, {"message": "Context size has been exceeded.", "type": "server_error"}, OVERFLOW),
        (400, "prompt too long; exceeded max context length by 12 tokens", OVERFLOW),
        (400, {"message": "The input token count (9) exceeds the maximum number allowed (8)."}, OVERFLOW),
        (400, {"message": "The engine prompt length 9 exceeds the max_model_len 8."}, OVERFLOW),
        (400, {"message": "max_tokens=9 cannot be greater than max_model_len=max_total_tokens=8."}, OVERFLOW),
        (400, {"message": "request (9 tokens) exceeds the available context size (8 tokens)"}, OVERFLOW),
        (400, {"message": "Prompt exceeds max length"}, OVERFLOW),
        (400, "However, the model is loaded with context length of only 4096 tokens", OVERFLOW),
        (400, {"message": "Prompt has 9 tokens, but the configured context size is 8 tokens"}, OVERFLOW),
        (400, {"message": "Range of input length should be [1, 8]"}, OVERFLOW),
        (400, {"message": "prompt token count of 9 exceeds the limit of 8"}, OVERFLOW),
        (400, {"message": "Too many input tokens. Max input tokens: 8"}, OVERFLOW),
        (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8.", OVERFLOW),
        (422, "Input validation error: `inputs` must have less than 8 tokens.", OVERFLOW),
        (429, {"message": "Request too large for gpt-4o on tokens per min (TPM): Limit 8"}, OVERFLOW),
        (429, {"message": "Too many tokens, please wait before trying again."}, THROTTLED),
        (429, {"message": "This would exceed the rate limit of 8 input tokens per minute."}, THROTTLED),
        (400, {"message": "Failed to call a function.", "code": "tool_use_failed"}, ("bad_reply", "retry")),
        (403, {"message": 'Your input was flagged for "violence"'}, ("content_refused", "none")),
        (404, {"message": "No endpoints found for acme/old."}, ("model_not_found", "none")),
        (400, relayed("prompt is too long: 9 tokens > 8 maximum"), OVERFLOW),
        (400, relayed(json.dumps([{"error": {"message": "Corrupted thought signature."}}])), STALE),
        (400, {"message": "messages.1.content.0: Invalid `signature` in `thinking` block."}, STALE),
        (400, {"message": "`thinking` blocks in the latest assistant message cannot be modified."}, STALE),
        (400, {"message": "It could not be verified.", "code": "invalid_encrypted_content"}, STALE),
        (404, {"message": "Item with id 'rs_1' not found. Items are not persisted."}, STALE),
        (
            429,
            {"message": "You exceeded your quota.", "code": "insufficient_quota"},
            ("provider_quota", "none"),
        ),
        (400, {"message": "Your credit balance is too low."}, ("provider_quota", "none")),
        (429, {"message": "You exceeded your current quota."}, THROTTLED),
        (400, {"message": "API key not valid. Please pass a valid API key."}, ("provider_auth", "none")),
        (404, "model 'qwen' not found", ("model_not_found", "none")),
        (403, {"message": "No access.", "code": "model_not_found"}, ("model_not_found", "none")),
        (404, {"message": "File Not Found", "type": "not_found_error"}, ("provider_refused", "none")),
        (503, {"message": "Loading model", "type": "unavailable_error"}, ("provider_unavailable", "retry")),
    ],
)
async def test_each_servers_own_words_are_understood(model, open_chat, status, error, expected):
    model.fail(status, body=json.dumps({"error": error}))

    failure = await open_chat(model, "openai_chat").failure()

    assert (failure.code, failure.remedy) == expected


@every_format
@pytest.mark.parametrize(
    ("kind", "code", "remedy"),
    [
        ("overloaded", "provider_unavailable", "retry"),
        ("server", "provider_unavailable", "retry"),
        ("rate_limit", "provider_rate_limited", "retry"),
        ("insufficient_quota", "provider_quota", "none"),
        ("context_length_exceeded", "context_overflow", "trim"),
        ("invalid_prompt", "content_refused", "none"),
        ("bio_policy", "content_refused", "none"),
        ("misalignment_policy_violation", "safety_stop", "none"),
        ("data_residency_mismatch", "provider_refused", "none"),
    ],
)
async def test_an_error_inside_a_stream_is_judged_by_its_type(model, open_chat, form, kind, code, remedy):
    model.reply(Text("Hel", StreamError(kind)))

    failure = await open_chat(model, form).failure()

    assert (failure.code, failure.remedy) == (code, remedy)


async def test_a_failed_response_is_judged_by_its_code(model, open_chat):
    error = {"code": "rate_limit_exceeded", "message": "Slow down"}
    model.reply(Raw({"type": "response.failed", "response": {"error": error}}))

    assert (await open_chat(model, "openai_responses").failure()).code == "provider_rate_limited"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "-1"}, None),
        ({"Retry-After": "inf"}, None),
        ({}, None),
    ],
)
async def test_retry_after_is_read_in_every_form(model, open_chat, headers, seconds):
    model.fail(429, headers=headers)

    assert (await open_chat(model, "anthropic").failure()).retry_after == seconds


async def test_a_wait_that_is_asked_for_in_the_body_counts_like_retry_after(model, open_chat):
    chat = open_chat(model, "openai_chat")
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}
    model.fail(429, body=json.dumps([{"error": {"code": 429, "message": "Quota.", "details": [info]}}]))
    model.fail(429, "Quota exceeded. Please retry in 12.5s.")
    model.reply(StreamError("rate_limit", "Rate limit reached. Please try again in 250ms."))
    model.fail(429, "Please try again in 9s.", retry_after=0)

    assert [(await chat.failure()).retry_after for _ in range(4)] == [34, 12.5, 0.25, 0]


async def test_a_gateway_is_quoted_with_the_error_that_it_relays(model, open_chat):
    model.fail(400, body=json.dumps({"error": relayed('{"error": {"message": "Bad effort"}}')}))

    failure = await open_chat(model, "openai_chat").failure()

    assert str(failure).endswith("(HTTP 400: Provider returned error: Bad effort)")


async def test_a_gateway_with_no_route_for_the_request_does_not_blame_the_base_url(model, open_chat):
    model.fail(404, body=json.dumps({"error": {"message": "No endpoints found that support tool use."}}))

    assert "Check the agent's model settings" in str(await open_chat(model, "openai_chat").failure())


async def test_retry_after_as_a_date_counts_from_now(model, open_chat):
    model.fail(503, retry_after=formatdate(time.time() + 3600, usegmt=True))

    assert (await open_chat(model, "anthropic").failure()).retry_after == pytest.approx(3600, abs=120)


@pytest.mark.parametrize(
    "echo", ["Bad key {key}.", "Bad key {key:.14}...", "Bad\nkey\n'{key}'", "x" * 490 + " {key}"]
)
async def test_a_key_that_the_provider_echoes_is_not_repeated(model, open_chat, echo):
    model.api_key = "sk-proj-0123456789abcdefghij"
    chat = open_chat(model, "openai_chat")
    model.fail(401, echo.format(key=model.api_key))
    model.reply(StreamError("server", echo.format(key=model.api_key)))

    for failure in (await chat.failure(), await chat.failure()):
        assert "[key]" in str(failure)
        assert "sk-" not in str(failure)


@pytest.mark.parametrize("body", ["x" * 1_000_000, "<html>" + "x" * 1000, '"\\ud83d"', ""], ids=len)
async def test_any_error_body_makes_a_short_message_that_can_be_stored(model, open_chat, body):
    model.fail(502, body=body)

    failure = await open_chat(model, "openai_chat").failure()

    assert failure.remedy == "retry"
    assert len(str(failure).encode()) < 700
    assert "<html>" not in str(failure)


async def test_a_key_that_cannot_be_a_header_is_never_sent(model, open_chat):
    chat = open_chat(model, "openai_chat")
    chat.endpoint = replace(chat.endpoint, api_key="sk-1\r\nx-other: 1")

    assert (await chat.failure()).code == "provider_auth"
    assert model.requests == []


@every_format
async def test_listing_models_with_a_wrong_key_says_so(model, open_chat, form):
    chat = open_chat(model, form)

    with pytest.raises(ModelError, match="refused the API key"):
        await chat.models.describe_models(form, replace(chat.endpoint, api_key="wrong-key"))
    model.refusals.pop()
