"""Sends COUNT messages on one client and prints each call's nanoseconds."""

import sys
import time

import chatpipe

client = chatpipe.Client("bench")
times = []
for number in range(int(sys.argv[1])):
    text = f"message {number} from Python"
    start = time.perf_counter_ns()
    receipt = client.inject(text)
    times.append(time.perf_counter_ns() - start)
    assert receipt.status == "accepted"
print(*times, sep="\n")
