"""Several addresses. A relay and the daemon behind it stand for two daemons of one store."""

import json

import pytest

from ctxvc import Client, InvalidError, OutcomeUnknownError, UnavailableError

_BODY = json.dumps({"error": {"code": "unavailable", "message": "the database is away"}}).encode()
UNAVAILABLE = b"HTTP/1.1 503 No\r\nContent-Length: %d\r\n\r\n%b" % (len(_BODY), _BODY)


def say(client, text):
    return client.append("c", role="user", text=text)


def texts(client):
    return [message["content"] for message in client.show("c")["messages"]]


def test_a_list_skips_what_cannot_be_reached_and_a_path_may_hold_a_comma(
    folder, daemon, monkeypatch
):
    (folder / "a,b").symlink_to(daemon.socket)
    monkeypatch.setenv("CTXVC_ADDRESS", f"unix:{folder}/absent, unix:{folder}/a,b")
    with Client(retry_for=0) as client:
        say(client, "one")
        assert texts(client) == ["one"]


def test_it_moves_on_from_unavailable_and_stays(daemon, relay):
    with Client([relay.address, daemon.address], retry_for=0) as client:
        say(client, "one")
        relay.canned.append(UNAVAILABLE)
        say(client, "two")
        assert texts(client.on_branch("other", "side")) == ["one", "two"]
    assert len(relay.calls) == 1


def test_a_write_in_doubt_is_repeated_elsewhere_under_its_request_id(daemon, relay):
    relay.lose_answers.append("append")
    with Client([relay.address, daemon.address], retry_for=0) as client:
        assert say(client, "once")["replayed"]
        assert texts(client) == ["once"]


def test_a_write_in_doubt_that_takes_no_request_id_is_not_repeated(daemon, relay):
    relay.lose_answers.append("tag")
    with Client([relay.address, daemon.address]) as client:
        say(client, "one")
        with pytest.raises(OutcomeUnknownError):
            client.tag("c", name="v1")
        assert texts(client) == ["one"]
    assert [name for name, *_ in relay.calls] == ["append", "tag"]


def test_doubt_outlasts_a_later_unavailable(folder, relay):
    relay.lose_answers.append("append")
    with Client([relay.address, f"unix:{folder}/absent"], retry_for=0) as client:
        with pytest.raises(OutcomeUnknownError) as raised:
            say(client, "once")
        assert raised.value.request_id == relay.calls[0][1]["request_id"]
        relay.canned.append(UNAVAILABLE)
        with pytest.raises(UnavailableError):
            say(client, "never")


@pytest.mark.parametrize("addresses", [[], [""], ",unix:a", "unix:a,unix:", "https://a,b"])
def test_a_bad_list_is_refused(addresses):
    with pytest.raises(InvalidError):
        Client(addresses)
