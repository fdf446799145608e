"""Arguments, results and errors as a Python programmer meets them."""

import datetime
import logging
import math
import pickle

import chatpipe
import pytest
from chatpipe.testing import ConsoleChat


def test_one_line_sends(chatpipe_chat):
    receipt = chatpipe.inject("构建失败", name="ci", id="it's", wait=True)
    assert repr(receipt) == "Receipt(id=\"it's\", status='delivered', mode='queued', queued=False)"
    assert chatpipe_chat.next_turn().row == "ci: 构建失败"


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"colour": "red"}, TypeError, r"inject\(\) got an unexpected keyword argument 'colour'"),
        ({"mode": "loud"}, chatpipe.InvalidParams, "mode: .*`queued` or `steering`"),
        ({"wait": "never"}, ValueError, "wait: .*`accepted` or `delivered`"),
        ({"ttl": -1}, ValueError, "ttl must be"),
        ({"ttl": 0}, ValueError, "ttlSeconds"),
        ({"timeout": math.nan}, ValueError, "timeout must be"),
        ({"timeout": "5"}, TypeError, "timeout takes seconds"),
        ({"attach": [7]}, TypeError, "attach takes paths"),
        ({"attach": "missing.log"}, chatpipe.InvalidParams, "missing.log"),
        ({"label": "\udcff"}, UnicodeEncodeError, "surrogate"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_sent(chatpipe_chat, options, error, words):
    with pytest.raises(error, match=words):
        chatpipe.inject("text", **options)
    assert chatpipe_chat.turns == []


def test_durations_are_seconds_timedeltas_or_infinity(chatpipe_chat):
    hour = datetime.timedelta(hours=1)
    receipt = chatpipe.inject("text", ttl=hour, timeout=math.inf, retry_for=math.inf, wait=True)
    assert receipt.status == "delivered"


def test_a_path_is_relative_to_the_current_folder(chatpipe_chat, monkeypatch):
    log = chatpipe_chat.folder / "sub" / "日志.txt"
    log.parent.mkdir()
    log.write_bytes(b"GIF89a\x01\0\x01\0\0\0\0;")
    monkeypatch.chdir(log.parent)
    chatpipe.inject("", attach=(item for item in [log.name, chatpipe.Attachment.image(log)]))
    file, image = chatpipe_chat.next_turn().attachments
    assert (file, image["mimeType"]) == ({"kind": "file", "path": str(log)}, "image/gif")


def test_connect_gives_the_limits_and_sends_nothing():
    with ConsoleChat(max_text_bytes=99) as chat:
        client = chatpipe.Client("ci", pipe=chat.pipe, token=chat.token)
        assert client.connect()["limits"]["maxTextBytes"] == 99
        assert chat.turns == []
        assert chat.token not in repr(client) + repr(chat)


def test_a_closed_client_stays_closed(chatpipe_chat):
    with chatpipe.Client("ci") as client:
        pass
    with pytest.raises(chatpipe.Closed):
        client.inject("late")


def test_the_caller_comes_from_pairs_or_the_environment(chatpipe_chat):
    with ConsoleChat() as other:
        meta = iter([("progressToken", object()), ("vscode.conversationId", other.caller_id)])
        chatpipe.Client.for_caller("server", meta).inject("by meta")
        chatpipe.Client.for_caller("server").inject("by environment")
        assert other.next_turn().messages[0].text == "by meta"
    assert chatpipe_chat.next_turn().messages[0].text == "by environment"


def test_an_error_is_a_builtin_one_too_and_survives_pickling(chatpipe_chat):
    chatpipe_chat.close()
    with pytest.raises(ConnectionError) as caught:
        chatpipe.inject("text")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.kind, copy.retryable) == (chatpipe.Unreachable, "Unreachable", True)
    assert str(copy) == f"{copy.message}. {copy.hint}" == str(caught.value)


def test_with_no_credential_the_error_says_what_to_set(monkeypatch):
    monkeypatch.delenv("CHATPIPE_PIPE", raising=False)
    with pytest.raises(chatpipe.NoCredential, match="CHATPIPE_PIPE"):
        chatpipe.Client("ci")


@pytest.fixture
def logger(chatpipe_chat):
    logger = logging.getLogger("job")
    logger.setLevel(logging.DEBUG)
    logger.handlers = [chatpipe.LogHandler("job", label="log")]
    logger.propagate = False
    return logger


def test_the_log_handler_sends_warnings_and_tracebacks(chatpipe_chat, logger):
    logger.info("too small to wake anybody")
    logger.error("cannot read %s", "\udcff", exc_info=ValueError("bad"))
    (message,) = chatpipe_chat.next_turn().messages
    assert (message.label, message.text) == ("log", "cannot read \\udcff\nValueError: bad")


def test_the_log_handler_reports_a_failure_without_raising(chatpipe_chat, logger, capsys):
    chatpipe_chat.close()
    logger.error("nobody hears this")
    assert "no chat is open" in capsys.readouterr().err


def test_the_log_handler_outlives_a_reconfiguration(chatpipe_chat, logger):
    # `logging.config` closes every handler, even those that stay attached.
    logger.handlers[0].close()
    logger.error("still here")
    assert chatpipe_chat.next_turn().messages[0].text == "still here"


@pytest.mark.parametrize("state", ["busy", "needs_input", "stopped"])
def test_the_console_chat_holds_messages_in_each_state(chatpipe_chat, state):
    chatpipe_chat.set_state(state)
    assert chatpipe.inject("text").queued
    assert (chatpipe_chat.held, chatpipe_chat.discard_held(), chatpipe_chat.held) == (1, 1, 0)
    with pytest.raises(TimeoutError):
        chatpipe_chat.next_turn(timeout=0)


def test_the_console_chat_fails_and_refuses_on_request(chatpipe_chat):
    for error in chatpipe.Unsupported, chatpipe.Uncertain:
        chatpipe_chat.reopen()
        chatpipe_chat.fail_next(error)
        with pytest.raises(error):
            chatpipe.inject(error.__name__, wait=True)
    chatpipe_chat.deny("ci")
    with pytest.raises(chatpipe.Denied):
        chatpipe.inject("text", name="ci")


def test_the_console_chat_names_an_unknown_limit():
    with pytest.raises(ValueError, match="maxHold"):
        ConsoleChat(max_hold=1)
