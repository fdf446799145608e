"""An MCP server whose tool starts the tests, returns at once, and wakes the calling chat later.

    python mcp_server.py pytest -x

That line is the server's command in mcp.json, and its arguments are the test command. It needs the
packages `mcp` and `chatpipe`, and a chat that was opened with `--callers`.
"""

import asyncio
import subprocess
import sys
from typing import Any

import chatpipe
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server

TAIL_BYTES = 16_000
TOOL = types.Tool(
    name="start_tests",
    description="Start the tests of one file or name. The result comes later, as a notification.",
    input_schema={
        "type": "object",
        "properties": {"target": {"type": "string"}},
        "required": ["target"],
    },
)

jobs: set[asyncio.Task[None]] = set()


async def list_tools(_context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[TOOL])


async def call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    target = (params.arguments or {}).get("target")
    if params.name != TOOL.name or not isinstance(target, str) or target.startswith("-"):
        return answer("Call start_tests with a file or a test name, not an option.", is_error=True)
    try:
        chat = chatpipe.AsyncClient.for_caller("tests", context.meta)
        # A chat that cannot be woken learns it now, and not by waiting for ever.
        await chat.connect()
    except chatpipe.Error as error:
        return answer(f"The tests were not started: {error}", is_error=True)
    job = asyncio.create_task(run_tests(target, chat))
    jobs.add(job)
    job.add_done_callback(jobs.discard)
    return answer("The tests have started. End your turn; a notification will bring the result.")


def answer(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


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


async def serve() -> None:
    server: Server[Any] = Server("tests", on_list_tools=list_tools, on_call_tool=call_tool)
    # When a server starts slowly, the agent host gives up on MCP 2026-07-28 and sends `initialize`.
    # `Server.run` would refuse that, having seen the first attempt. This loop always takes it.
    async with stdio_server() as (reader, writer):
        await serve_loop(server, reader, writer, lifespan_state=None)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: mcp_server.py TEST_COMMAND...")
    asyncio.run(serve())
