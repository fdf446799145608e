"""Threads, asyncio, signals, fork and interpreter exit."""

import asyncio
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import chatpipe
import pytest

PATIENCE = 120


def start(code):
    command = [sys.executable, "-c", "import chatpipe\n" + textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, errors) == (0, "")
    return output.strip()


def wait_until_held(chat, count):
    deadline = time.monotonic() + PATIENCE
    while chat.held != count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def texts(chat):
    return [message.text for message in chat.messages]


def test_import_loads_nothing_heavy():
    code = "import sys; old = set(sys.modules); import chatpipe; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[0] for name in loaded} - {"__future__"} == {"chatpipe"}


def test_the_default_name_is_the_script(chatpipe_chat, tmp_path):
    (tmp_path / "watcher.py").write_text("import chatpipe; print(chatpipe.Client().name)")
    for arguments in ["watcher.py"], ["-m", "watcher"]:
        name = subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True)
        assert name.strip() == "watcher"


def test_threads_wait_on_one_client_without_the_gil(chatpipe_chat):
    chatpipe_chat.set_state("busy")
    with ThreadPoolExecutor(16) as pool, chatpipe.Client("ci") as client:
        calls = [pool.submit(client.inject, str(n), wait=True) for n in range(16)]
        wait_until_held(chatpipe_chat, 16)
        chatpipe_chat.set_state("idle")
        assert {call.result(PATIENCE).status for call in calls} == {"delivered"}


@pytest.mark.parametrize(
    "call",
    [
        "client.inject('waits', wait=True)",
        "asyncio.run(chatpipe.AsyncClient().inject('waits', wait=True))",
    ],
)
def test_ctrl_c_ends_a_wait_and_leaves_the_client_usable(chatpipe_chat, call):
    chatpipe_chat.set_state("busy")
    process = start(f"""
        import asyncio, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        client = chatpipe.Client()
        try:
            {call}
        except KeyboardInterrupt:
            print(client.inject('after').status)
    """)
    wait_until_held(chatpipe_chat, 1)
    process.send_signal(signal.SIGINT)
    assert finish(process) == "accepted"


def test_cancelling_one_call_disturbs_no_other(chatpipe_chat):
    async def main():
        async with chatpipe.AsyncClient("ci") as client:
            calls = [asyncio.create_task(client.inject(text, wait=True)) for text in "ab"]
            await asyncio.to_thread(wait_until_held, chatpipe_chat, 2)
            calls[0].cancel()
            with pytest.raises(asyncio.CancelledError):
                await calls[0]
            chatpipe_chat.set_state("idle")
            return await calls[1]

    chatpipe_chat.set_state("busy")
    assert asyncio.run(main()).status == "delivered"


def test_cancelling_stops_the_retries(chatpipe_chat):
    async def main():
        client = chatpipe.AsyncClient("ci", retry_for=PATIENCE)
        chatpipe_chat.close()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(client.inject("cancelled"), 0.02)
        chatpipe_chat.reopen()
        await asyncio.sleep(0.3)
        await client.inject("wanted", wait=True)

    asyncio.run(main())
    assert texts(chatpipe_chat) == ["wanted"]


def test_gathered_calls_keep_their_order_in_any_loop(chatpipe_chat):
    client = chatpipe.AsyncClient("ci")

    async def send(numbers):
        await client.connect()
        await asyncio.gather(*(client.inject(str(n), wait=True) for n in numbers))

    asyncio.run(send(range(200)))
    asyncio.run(send(range(200, 400)))
    assert texts(chatpipe_chat) == [str(n) for n in range(400)]


def test_parent_and_forked_child_keep_using_the_same_clients(chatpipe_chat):
    finish(
        start("""
        import asyncio, os, sys, warnings
        warnings.simplefilter('ignore', DeprecationWarning)
        blocking, awaited = chatpipe.Client('a'), chatpipe.AsyncClient('b')
        def send(text):
            blocking.inject(text, wait=True)
            asyncio.run(awaited.inject(text, wait=True))
        send('before')
        if os.fork() == 0:
            send('child')
            blocking.close()
            sys.exit()
        assert os.wait()[1] == 0
        if os.fork() == 0:
            sys.exit()
        assert os.wait()[1] == 0
        send('after')
        """)
    )
    assert texts(chatpipe_chat) == ["before", "before", "child", "child", "after", "after"]


def test_the_interpreter_exits_cleanly_with_calls_in_progress(chatpipe_chat):
    chatpipe_chat.set_state("busy")
    process = start("""
        import asyncio, atexit, signal, threading, time
        def wait():
            asyncio.run(chatpipe.AsyncClient().inject('awaited', wait=True))
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        slow = Slow()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        threading.Thread(target=wait, daemon=True).start()
        threading.Thread(target=lambda: chatpipe.inject('blocked', wait=True), daemon=True).start()
        atexit.register(chatpipe.inject, 'at exit')
        signal.sigwait([signal.SIGUSR1])
    """)
    wait_until_held(chatpipe_chat, 2)
    process.send_signal(signal.SIGUSR1)
    finish(process)
    assert chatpipe_chat.held == 3
