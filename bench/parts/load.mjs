// Runs the load generator in `bench/load`, and says what it sends on chatpipe's wire.

import assert from "node:assert/strict";

import { unique } from "../../e2e/drivers/chat.mjs";
import { Child } from "../../e2e/harness/process.mjs";

/** A typical notification, which no other resembles. The load generator fills in `{n}`. */
export const notice = () => `${unique("build")} {n} failed: 3 of 412 tests, see target/report.txt`;

/** A JSON-RPC request for the load generator. */
export const request = (method, params) => JSON.stringify({ jsonrpc: "2.0", id: "{n}", method, params });

export function startLoad(job, env = {}) {
  const child = new Child([process.env.BENCH_LOAD], { env: { PATH: process.env.PATH, ...env } });
  child.process.stdin.end(JSON.stringify(job));
  return child;
}

async function load(job, env) {
  const child = startLoad(job, env);
  assert.equal(await child.closed, 0, child.stderr);
  return JSON.parse(child.stdout);
}

/** The milliseconds per request in each round. `bench/load/src/calls.rs` explains the fields. */
export async function calls({ env, ...fields }) {
  const job = { hello: [], expect: '"result":', clients: 1, depth: 1, ...fields };
  return (await load({ calls: job }, env)).map((ms) => ms / (job.clients * job.depth));
}

/** The fields of `calls` that send `params` to a channel, or to a server that stands in for one. */
export function injects({ pipe, token }, params = {}) {
  return {
    server: { socket: pipe },
    hello: [request("initialize", { clientName: "bench-{c}", token })],
    request: request("inject", { text: notice(), ...params }),
  };
}

/** Runs a command, and returns `{times, peakBytes, stdout, stderr}`. It must succeed. */
export function command(words, { env, runs = 1 } = {}) {
  return load({ command: { words, runs } }, env);
}

/** `command` for a shell script, which gets `args` as `$1` and so on. */
export function shell(script, args, options) {
  return command(["bash", "-o", "pipefail", "-c", script, "bash", ...args], options);
}
