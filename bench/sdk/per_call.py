"""Sends COUNT messages with the text of FILE and any IMAGE, and prints each call's nanoseconds."""

import sys
import time
from pathlib import Path

import chatpipe

client = chatpipe.Client("bench")
log = Path(sys.argv[2]).read_text("utf-8")
images = [Path(name).read_bytes() for name in sys.argv[3:]]
times = []
for number in range(int(sys.argv[1])):
    text = f"message {number} from Python{log}"
    start = time.perf_counter_ns()
    receipt = client.inject(text, attach=[chatpipe.Attachment.image(it) for it in images])
    times.append(time.perf_counter_ns() - start)
    assert receipt.status == "accepted"
print(*times, sep="\n")
