// One call through each SDK, with the programs in `bench/sdk/`, and the Python package's import.

import assert from "node:assert/strict";
import path from "node:path";

import { write } from "../../e2e/harness/index.mjs";
import { ConsoleChat } from "../parts/console.mjs";
import { calls, command, injects, notice } from "../parts/load.mjs";
import { logText, png } from "../parts/logs.mjs";
import { interleave, mapValues } from "../parts/table.mjs";

export const title = "SDKs";

/** Each has enough calls for Java and .NET to compile their hot code in the first half, which is left out. */
const SIZES = [
  ["one line", 12_000, ""],
  ["250 kB", 100, `\n${logText(250_000)}`],
  ["1 MB image", 40, "", png(1e6)],
];

/** The others also pay for a second thread, an interpreted binding, or a connection per call. */
const TARGETED = ["Python", "C", "C#", "Kotlin"];

export async function measure(table, scratch) {
  const chat = await ConsoleChat.open(scratch);
  const lines = process.env.BENCH_SDKS.split("\n").map((line) => line.split("\t"));
  const programs = Object.fromEntries(lines.map(([language, ...words]) => [language, words]));
  const python = process.env.BENCH_PYTHON;

  for (const [size, count, log, image] of SIZES) {
    const files = [write(path.join(scratch, "log"), log), ...(image ? [write(path.join(scratch, "shot.png"), image)] : [])];
    const attachedContext = image && [{ kind: "image", mimeType: "image/png", data: image.toString("base64") }];
    const perCall = (words) => async () => {
      const { stdout } = await command([...words, String(count), ...files], { env: chat.env });
      const turns = await chat.arrivals(count);
      assert.equal(turns.flatMap(({ attachments }) => attachments).length, image ? count : 0);
      const times = stdout.trim().split("\n").map((nanoseconds) => nanoseconds / 1e6);
      assert.equal(times.length, count);
      return times.slice(count / 2);
    };
    const raw = () => chat.free(count / 2, () => calls({ ...injects(chat, { text: notice() + log, attachedContext }), rounds: count / 2 }));
    const { wire, Rust, ...others } = await interleave(2, { wire: raw, ...mapValues(programs, perCall) });
    table.compare(`Rust, ${size}`, Rust, "the wire with no SDK", wire);
    for (const [language, times] of Object.entries(others)) {
      table.compare(`${language}, ${size}`, times, "Rust SDK", Rust, TARGETED.includes(language) ? { times: 1.5 } : {});
    }
  }

  const timeImport = "import time; t = time.perf_counter(); import chatpipe; print((time.perf_counter() - t) * 1e3)";
  const start = await interleave(30, {
    ours: async () => Number((await command([python, "-I", "-c", timeImport])).stdout),
    bare: async () => (await command([python, "-I", "-c", "pass"])).times,
  });
  table.compare("`import chatpipe`", start.ours, "`python -c pass`", start.bare, { times: 1 / 2 });
}
