"""Drives the Python package: `driver.py blocking|async`."""

import asyncio
import json
import sys

import chatpipe
from chatpipe import Attachment

ASYNC = sys.argv[1] == "async"


def say(tag, *words):
    print(tag, *words, flush=True)


def say_sent(tag, receipt):
    say(tag, "sent", receipt.status, receipt.mode, receipt.queued, receipt.id.encode().hex())


def say_failed(tag, error):
    assert type(error) is getattr(chatpipe, error.kind)
    delay = "-" if error.retry_after is None else round(error.retry_after * 1000)
    say(tag, "failed", error.kind, error.retryable, delay, error.hint.encode().hex())


def patience(fields):
    names = {"timeoutMs": "timeout", "retryForMs": "retry_for"}
    return {ours: int(fields[name]) / 1000 for name, ours in names.items() if name in fields}


def make_client(fields):
    kind = chatpipe.AsyncClient if ASYNC else chatpipe.Client
    if "meta" in fields:
        return kind.for_caller(fields["name"], json.loads(fields["meta"]), **patience(fields))
    pipe, token = fields.get("pipe"), fields.get("token")
    return kind(fields["name"], pipe=pipe, token=token, **patience(fields))


def inject(client, fields):
    makers = {
        "path": Attachment.path,
        "image": Attachment.image,
        "notes": lambda text: Attachment.text("notes", text),
        "output": lambda text: Attachment.terminal("make", text),
    }
    return client.inject(
        fields["text"],
        ttl=int(fields["ttlSeconds"]) if "ttlSeconds" in fields else None,
        attach=[make(fields[name]) for name, make in makers.items() if name in fields],
        **{name: fields.get(name) for name in ("label", "mode", "id", "topic", "wait")},
        **patience(fields),
    )


async def call(tag, client, fields):
    try:
        if ASYNC:
            say_sent(tag, await inject(client, fields))
        else:
            say_sent(tag, await asyncio.to_thread(inject, client, fields))
    except chatpipe.Error as error:
        say_failed(tag, error)


async def main():
    client, calls = None, []
    while line := await asyncio.to_thread(sys.stdin.readline):
        tag, operation, *pairs = line.split()
        fields = {name: bytes.fromhex(text) for name, text in (pair.split("=") for pair in pairs)}
        fields = {name: raw if name == "image" else raw.decode() for name, raw in fields.items()}
        if operation == "inject":
            calls.append(asyncio.create_task(call(tag, client, fields)))
            continue
        try:
            if operation == "client":
                client = make_client(fields)
            elif ASYNC:
                await client.close()
            else:
                client.close()
            say(tag, "done")
        except chatpipe.Error as error:
            say_failed(tag, error)


asyncio.run(main())
