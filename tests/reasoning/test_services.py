"""Against mocks on loopback that answer as OpenAI's reasoning models, Azure and DeepSeek do."""

import hashlib
import logging
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from layoutloop.errors import UserError, explain
from layoutloop.params.evaluator import Endpoint, JudgeEndpoint
from layoutloop.reasoning.client import words
from layoutloop.reasoning.replies import BadReply
from layoutloop.reasoning.teachers import EndpointJudge, teach
from tests.reasoning.conftest import failed, said
from tests.reasoning.test_client import ask_all, echo, new_client
from tests.reasoning.test_teachers import overlapping

KEY = "sk-proj-4fTq9LmZx2Vb7Rk1Wd8Hs5Jc"
KEYED = {"key_variable": "TEACHER_KEY"}
RETIRED = failed(400, "The supported API model names are deepseek-flash, deepseek-v4-pro", "invalid_request_error")


@pytest.fixture(autouse=True)
def _key_and_log(monkeypatch):
    monkeypatch.setenv("TEACHER_KEY", KEY)
    monkeypatch.setattr(logging.getLogger("layoutloop"), "propagate", True)


def reasoning_model(body):
    if "max_tokens" in body:
        advice = (
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        )
        return failed(400, advice, "unsupported_parameter")
    if body["max_completion_tokens"] < 20:
        return failed(400, "Could not finish the message because max_tokens or model output limit was reached.")
    return echo(body)


def test_a_reasoning_model_gets_its_limit_by_the_name_that_it_asks_for(server):
    server.answer = reasoning_model
    for _ in range(2):
        assert ask_all(server, "abc", concurrency=1, attempts=1, retries=0) == list("abc")
    assert [body.get("max_completion_tokens") for body, _ in server.requests] == [None, 50, 50, 50]
    assert ask_all(server, "defghijk", concurrency=8, attempts=1, retries=0) == list("defghijk")


def test_thinking_that_takes_every_token_is_a_reply_cut_off_and_is_paid_for(server):
    server.answer = reasoning_model
    with pytest.raises(BadReply, match="cut off"):
        ask_all(server, "a", {"max_tokens": 10}, attempts=1)
    assert new_client().spent == 10


@pytest.mark.parametrize("route", ["", "/", "/chat/completions"])
def test_azure_gets_its_version_after_the_route_and_the_key_in_its_own_header(server, route):
    deployment, version = "/openai/deployments/ours", "?api-version=2024-10-21"

    def azure(body):
        if server.path != f"{deployment}/chat/completions{version}":
            return 404, {"error": {"code": "DeploymentNotFound", "message": "The deployment does not exist."}}
        if server.headers["api-key"] != KEY or "Authorization" in server.headers:
            return 401, {"error": {"code": "401", "message": "Access denied due to invalid subscription key."}}
        return echo(body)

    server.answer, host = azure, server.endpoint["url"].removesuffix("/v1")
    assert ask_all(server, "a", {"url": host + deployment + route + version, **KEYED}) == ["a"]
    with pytest.raises(UserError, match=r'404 Not Found \(DeploymentNotFound\): "The deployment.*check its url'):
        ask_all(server, "b", {"url": f"{host}/openai/deployments/theirs{version}", **KEYED})


@pytest.mark.parametrize(
    "slip",
    [
        {"url": f"https://example.invalid/v1?key={KEY}"},
        {"url": f"https://example.invalid/v1?api-version=1&api-key={KEY}"},
        {"url": f"https://me:{KEY}@example.invalid/v1"},
        {"key_variable": KEY},
    ],
)
def test_a_key_in_params_is_refused_in_words_and_not_repeated(slip):
    with pytest.raises(ValidationError) as refusal:
        Endpoint(**{"url": "https://example.invalid", "model": "m", "key_variable": None, "max_tokens": 1} | slip)
    assert "variable" in (message := explain(refusal.value).partition(": ")[2]) and KEY not in message


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (failed(429, "You exceeded your current quota.", "insufficient_quota", "insufficient_quota"), "current quota"),
        (failed(402, "Insufficient Balance", "invalid_request_error", "unknown_error"), "Insufficient Balance"),
    ],
    ids=["OpenAI", "DeepSeek"],
)
def test_an_account_without_credit_stops_the_calls_at_once(server, reply, shown):
    server.answer = lambda _: reply
    with pytest.raises(UserError, match=rf"{reply[0]}.*{reply[1]['error']['code']}.*{shown}.*no credit left"):
        ask_all(server, "a")
    assert len(server.requests) == 1 and new_client().spent == 0


def test_a_rate_limit_is_retried_and_then_told_in_the_servers_words(server):
    server.answer = lambda _: failed(429, "Rate limit reached for requests", "rate_limit_exceeded", "requests")
    with pytest.raises(UserError, match=r'\(rate_limit_exceeded\): "Rate limit reached for requests"; the replies'):
        ask_all(server, "a")
    assert len(server.requests) == 4


def test_a_reply_that_a_filter_stopped_is_never_used_and_is_paid_for_once(server):
    server.answer = lambda _: said("Boxes on a", "content_filter")
    for _ in range(2):
        with pytest.raises(BadReply, match="content filter"):
            ask_all(server, "a")
    assert len(server.requests) == 3


def test_a_reply_that_the_server_broke_off_is_asked_for_again_and_never_kept(server):
    server.answer = lambda _: said("Boxes on a", "insufficient_system_resource")
    with pytest.raises(UserError, match=r"keeps giving .*insufficient_system_resource"):
        ask_all(server, "a", retries=1)
    server.script, server.answer = [said("Boxes on a", "insufficient_system_resource")], echo
    assert ask_all(server, "a", attempts=1) == ["a"]
    assert new_client().spent == 400


def test_deepseeks_thinking_is_no_part_of_its_reply(server):
    message = {"reasoning_content": "Let me see.", "content": "Calm."}
    server.script = [(200, {"choices": [{"message": message, "finish_reason": "stop"}]})]
    assert ask_all(server, "a") == ["Calm."]


def test_a_retired_model_stops_a_teacher_and_a_judge_at_their_first_layout(server, rubric):
    server.answer, label = lambda _: RETIRED, overlapping("a", rubric)
    endpoint, message = JudgeEndpoint(**server.endpoint, sees_pictures=False), "names are deepseek-flash.*its model"
    with pytest.raises(UserError, match=message):
        teach(new_client(), endpoint, endpoint, rubric, label)
    with pytest.raises(UserError, match=message):
        EndpointJudge(new_client(), endpoint, rubric).score([label.layout])


def test_a_layout_that_azures_filter_refuses_costs_only_its_own_verdict(server, rubric, caplog):
    def answer(body):
        if "knife" in str(body):
            return failed(400, "The prompt triggered the content management policy.", "content_filter", None)
        return said("qualified")

    server.answer, endpoint = answer, JudgeEndpoint(**server.endpoint, sees_pictures=False)
    layouts = [overlapping("a", rubric, text).layout for text in ("knife", "spoon", "knife block")]
    np.testing.assert_equal(EndpointJudge(new_client(), endpoint, rubric).score(layouts), [np.nan, 1, np.nan])
    assert caplog.text.count("triggered the content management policy") == 1
    assert "no verdict on 2 of 3 (2 refused with the status 400 Bad Request (content_filter))" in caplog.text


@pytest.mark.parametrize(
    "reply",
    [
        failed(401, f"Incorrect key: {KEY[:8]}{'*' * 20}{KEY[-4:]}. See your account.", KEY),
        failed(402, f"Incorrect key: ****{KEY[-4:]}\nis\x1b[2J invalid"),
        (500, {"error": f"Incorrect key 'Bearer {KEY}'"}),
        (404, {"detail": f"Incorrect key {KEY[:14]}... " + "and so on " * 500}),
        (400, [{"error": {"code": 400, "message": f"Incorrect key={KEY}"}}]),
        failed(200, f"Incorrect key {KEY}"),
    ],
    ids=["OpenAI", "DeepSeek", "Ollama", "FastAPI", "Gemini", "a gateway"],
)
def test_the_servers_message_is_shown_on_one_line_with_no_part_of_the_key(server, reply):
    server.answer = lambda _: reply
    with pytest.raises(UserError, match="Incorrect") as failure:
        ask_all(server, "a", KEYED, retries=0, attempts=1)
    assert (message := str(failure.value)).isprintable() and len(message) < 700
    assert not any(KEY[start : start + 4] in message for start in range(len(KEY) - 3))


def test_the_replies_that_an_earlier_release_kept_need_neither_the_server_nor_a_key(server, monkeypatch):
    def request(text):
        body = f'{{"max_tokens": 50, "messages": [{{"content": "{text}", "role": "user"}}], "model": "mock"}}'
        return hashlib.sha256(body.encode()).hexdigest()

    with closing(sqlite3.connect(Path("replies.sqlite"))) as database, database:
        database.execute("create table replies (request text primary key, text text, is_cut_off integer)")
        database.executemany("insert into replies values (?, ?, ?)", [(request("a"), "kept", 0), (request("b"), "", 1)])
    monkeypatch.delenv("TEACHER_KEY")
    assert ask_all(server, "a", KEYED) == ["kept"]
    with pytest.raises(BadReply, match="cut off"):
        new_client(attempts=1).ask(Endpoint(**server.endpoint), [words("b")], str)
    assert not server.requests


def test_a_probe_is_never_answered_from_the_cache(server):
    server.script, endpoint = [said("OK"), RETIRED], Endpoint(**server.endpoint)
    new_client().probe(endpoint, with_picture=False)
    with pytest.raises(UserError, match="supported API model names"):
        new_client().probe(endpoint, with_picture=False)
