"""An MCP server whose tool starts the tests, returns at once, and wakes the calling chat later.

    python mcp_server.py pytest -x

That line is the server's command in mcp.json, and its arguments are the test command. It needs the
packages `mcp` and `chatpipe`, and a chat that was opened with `--callers`.
"""

import asyncio
import subprocess
import sys

import chatpipe
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

TAIL_BYTES = 16_000

server = MCPServer("tests")
jobs: set[asyncio.Task[None]] = set()


@server.tool()
async def start_tests(target: str, context: Context) -> str:
    """Start the tests of one file or name. The result comes later, as a notification."""
    if target.startswith("-"):
        raise ToolError("The target must be a file or a test name, not an option.")
    try:
        chat = chatpipe.AsyncClient.for_caller("tests", context.request_context.meta)
        # A chat that cannot be woken learns it now, and not by waiting for ever.
        await chat.connect()
    except chatpipe.Error as error:
        raise ToolError(f"The tests were not started: {error}") from error
    job = asyncio.create_task(run_tests(target, chat))
    jobs.add(job)
    job.add_done_callback(jobs.discard)
    return "The tests have started. End your turn; a notification will bring the result."


async def run_tests(target: str, chat: chatpipe.AsyncClient) -> None:
    try:
        # Our own standard streams carry MCP, so the tests must not inherit them.
        process = await asyncio.create_subprocess_exec(
            *sys.argv[1:],
            target,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        tail = b""
        while process.stdout and (chunk := await process.stdout.read(TAIL_BYTES)):
            tail = (tail + chunk)[-TAIL_BYTES:]
        code = await process.wait()
        outcome = "passed" if code == 0 else f"failed with exit code {code}"
        report = f"The tests of {target} {outcome}.\n\n{tail.decode(errors='replace')}"
    except OSError as error:
        report = f"The tests of {target} could not start: {error}"
    try:
        async with chat:
            await chat.inject(report, topic=target[-100:], retry_for=600)
    except chatpipe.Error as error:
        print(f"{error}\n{report}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: mcp_server.py TEST_COMMAND...")
    server.run()
