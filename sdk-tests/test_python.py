"""The installed wheel: the shared scenarios, the manual and the published schema."""

import json
import socket
import sys
import threading

import chatpipe
import jsonschema
import pytest
from conftest import DRIVERS, ROOT, play_scenarios, run, snippets

MANUAL = snippets("docs/sdk-python.md", "python") + snippets("sdk-python/README.md", "python")


@pytest.mark.parametrize("style", ["blocking", "async"])
def test_scenarios(style):
    play_scenarios(sys.executable, DRIVERS / "driver.py", style)


@pytest.mark.parametrize("number", range(len(MANUAL)))
def test_the_manual(chat, number):
    script = chat.folder / "snippet.py"
    script.write_text(MANUAL[number], encoding="utf-8")
    if "def test_" in MANUAL[number]:
        run(sys.executable, "-m", "pytest", script)
    else:
        run(sys.executable, script)
        assert chat.next_turn().messages


def test_the_package_is_not_the_checkout():
    assert not chatpipe.__file__.startswith(str(ROOT))


def record(listener, broker, frames):
    """Pass one connection on, a request and its answer at a time."""
    with listener.accept()[0] as near, socket.socket(socket.AF_UNIX) as far:
        far.connect(broker)
        answers = far.makefile("rb")
        for request in near.makefile("rb"):
            far.sendall(request)
            answer = answers.readline()
            frames += [json.loads(request), json.loads(answer)]
            near.sendall(answer)


@pytest.mark.chatpipe(max_held=8)
def test_recorded_traffic_fits_the_published_schema(chat):
    frames = []
    address = str(chat.folder / "tap")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        threading.Thread(target=record, args=(listener, chat.pipe, frames), daemon=True).start()
        attach = [
            "build.log",
            ".",
            chatpipe.Attachment.image(b"GIF89a\x01\0\x01\0\0\0\0;"),
            chatpipe.Attachment.text("notes", "文本"),
            chatpipe.Attachment.terminal("make", "done"),
        ]
        with chatpipe.Client("记录", pipe=address) as client:
            options = {"label": "l", "id": "1", "topic": "t", "ttl": 60, "mode": "steering"}
            client.inject("all", attach=attach, wait="delivered", **options)
            with pytest.raises(chatpipe.IdConflict):
                client.inject("other", id="1")
            chat.set_state("busy")
            with pytest.raises(chatpipe.QueueFull):
                for number in range(9):
                    client.inject(str(number))

    schema = json.loads((ROOT / "schema/json/wire.schema.json").read_text(encoding="utf-8"))
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    assert len(frames) > 8
    for frame in frames:
        validator.validate(frame)
    frames[2]["params"]["mode"] = "loud"
    assert not validator.is_valid(frames[2])
