// One call through each SDK, with the programs in `bench/sdk/`, and the Python package's import.

import assert from "node:assert/strict";

import { ConsoleChat } from "../parts/console.mjs";
import { calls, command, injects } from "../parts/load.mjs";
import { interleave, mapValues } from "../parts/table.mjs";

export const title = "SDKs";

/** Enough for Java and .NET to compile their hot code in the first half, which is left out. */
const CALLS = 12_000;

export async function measure(table, scratch) {
  const chat = await ConsoleChat.open(scratch);
  const lines = process.env.BENCH_SDKS.split("\n").map((line) => line.split("\t"));
  const programs = Object.fromEntries(lines.map(([language, ...words]) => [language, words]));
  const python = process.env.BENCH_PYTHON;

  const perCall = (words) => async () => {
    const { stdout } = await chat.free(CALLS, () => command([...words, String(CALLS)], { env: chat.env }));
    const times = stdout.trim().split("\n").map((nanoseconds) => nanoseconds / 1e6);
    assert.equal(times.length, CALLS);
    return times.slice(CALLS / 2);
  };
  const raw = () => chat.free(1000, () => calls({ ...injects(chat), rounds: 1000 }));
  const { wire, Rust, ...others } = await interleave(2, { wire: raw, ...mapValues(programs, perCall) });
  table.compare("Rust, per call", Rust, "the wire with no SDK", wire);
  for (const [language, times] of Object.entries(others)) {
    table.compare(`${language}, per call`, times, "Rust SDK", Rust, { times: 1.5 });
  }

  const timeImport = "import time; t = time.perf_counter(); import chatpipe; print((time.perf_counter() - t) * 1e3)";
  const start = await interleave(30, {
    ours: async () => Number((await command([python, "-I", "-c", timeImport])).stdout),
    bare: async () => (await command([python, "-I", "-c", "pass"])).times,
  });
  table.compare("`import chatpipe`", start.ours, "`python -c pass`", start.bare, { times: 1 / 2 });
}
