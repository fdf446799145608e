"""As per_call.py, through asyncio."""

import asyncio
import sys
import time
from pathlib import Path

import chatpipe


async def main(count: int, log: str, images: list[bytes]) -> None:
    times = []
    async with chatpipe.AsyncClient("bench") as client:
        for number in range(count):
            text = f"message {number} from asyncio{log}"
            start = time.perf_counter_ns()
            attach = [chatpipe.Attachment.image(it) for it in images]
            receipt = await client.inject(text, attach=attach)
            times.append(time.perf_counter_ns() - start)
            assert receipt.status == "accepted"
    print(*times, sep="\n")


pictures = [Path(name).read_bytes() for name in sys.argv[3:]]
asyncio.run(main(int(sys.argv[1]), Path(sys.argv[2]).read_text("utf-8"), pictures))
