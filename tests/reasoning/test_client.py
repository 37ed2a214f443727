import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from layoutloop.errors import UserError
from layoutloop.params.evaluator import CallParams, Endpoint
from layoutloop.reasoning.client import ChatClient, words
from layoutloop.reasoning.replies import BadReply
from tests.builders import section
from tests.reasoning.conftest import said


def new_client(**changes):
    return ChatClient(section(CallParams, **{"per_minute": 1e6, "retries": 3, **changes}), Path("replies.sqlite"))


def ask_all(server, questions, endpoint=(), **changes):
    client, endpoint = new_client(**changes), Endpoint(**server.endpoint | dict(endpoint))
    return list(client.map(lambda question: client.ask(endpoint, [words(question)], str), questions))


def echo(body):
    return said(body["messages"][0]["content"])


def test_calls_run_at_once_come_back_in_order_and_are_paid_for_once(server):
    together = threading.Barrier(4, timeout=30)
    server.answer = lambda body: (together.wait(), echo(body))[1]
    for _ in range(2):
        assert ask_all(server, "abcdabcdefgh", concurrency=4) == list("abcdabcdefgh")
    assert len(server.requests) == 8


def test_calls_and_their_retries_are_spaced_by_the_rate(server, monkeypatch):
    client, waits = new_client(per_minute=1), []
    monkeypatch.setattr(client._stopped, "wait", lambda seconds: waits.append(seconds))
    server.script = [(500, {})]
    for question in "abc":
        client.ask(Endpoint(**server.endpoint), [words(question)], str)
    assert [round(wait / 60) for wait in waits if wait > 30] == [1, 2, 3]


@pytest.mark.parametrize("trouble", [(429, {}), (500, {}), None], ids=["429", "500", "time-out"])
def test_a_passing_fault_is_retried_and_a_lasting_one_stops_the_run(server, trouble):
    server.script, server.answer = [trouble], echo
    assert ask_all(server, "a", timeout=0.5, retries=5) == ["a"]
    server.answer = lambda _: trouble
    with pytest.raises(UserError, match=r"keeps giving .*(429|500|calls\.timeout)"):
        ask_all(server, "b", timeout=0.5, retries=0)


def test_a_key_comes_only_from_the_named_variable_and_a_bad_one_is_neither_retried_nor_shown(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", "unasked: unasked")
    ask_all(server, "a")
    assert "unasked" not in str(server.headers) and "X-Stainless-OS" not in server.headers
    with pytest.raises(UserError, match="TEACHER_KEY"):
        ask_all(server, "b", {"key_variable": "TEACHER_KEY"})
    monkeypatch.setenv("TEACHER_KEY", "secret\n")
    server.script = [(401, {"error": "secret is wrong"})]
    with pytest.raises(UserError, match=r"401.*check the key") as refusal:
        ask_all(server, "b", {"key_variable": "TEACHER_KEY"})
    assert [key for _, key in server.requests] == [None, "Bearer secret"]
    assert "secret" not in str(refusal.value)


def test_no_number_of_runs_passes_the_budget_and_a_larger_one_goes_on_from_there(server):
    server.answer = echo
    for _ in range(2):
        with pytest.raises(UserError, match="token_budget"):
            ask_all(server, "abcdef", {"max_tokens": 100}, token_budget=450)
        assert len(server.requests) == 4
    assert ask_all(server, "abcdef", {"max_tokens": 100}, token_budget=900) == list("abcdef")
    assert len(server.requests) == 6


def test_a_file_of_replies_with_no_record_of_spending_opens_whole(server):
    ask_all(server, "a")
    with closing(sqlite3.connect("replies.sqlite")) as database:
        database.execute("drop table spending")
    ask_all(server, "a")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "cause"), [(said(None), "empty"), (said("Sp", "length"), "cut off"), ((400, {}), "refused")]
)
def test_a_bad_reply_is_asked_for_again_and_then_given_up(server, reply, cause):
    server.script = [reply, said("good")]
    assert ask_all(server, "a") == ["good"]
    server.answer = lambda _: reply
    with pytest.raises(BadReply, match=cause):
        ask_all(server, "b")
    assert len(server.requests) == 2 + 3


def test_a_server_of_another_kind_is_named(server):
    server.script = [(200, "<html>")]
    with pytest.raises(UserError, match="does not answer as a chat endpoint"):
        ask_all(server, "a")
