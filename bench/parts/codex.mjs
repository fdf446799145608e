// A baseline: Codex's app-server in a scratch home, with a loopback model that never answers.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { networkInterfaces } from "node:os";
import path from "node:path";
import { text as readText } from "node:stream/consumers";

import WebSocket from "ws";

import { unique } from "../../e2e/drivers/chat.mjs";
import { Child, Rpc, freePort, until, write } from "../../e2e/harness/index.mjs";
import { notice, request } from "./load.mjs";

const CODEX = process.env.BENCH_CODEX;
const INITIALIZE = { clientInfo: { name: "bench", version: "1" }, capabilities: { experimentalApi: true } };

const config = (modelPort) => `
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[features]
plugins = false
apps = false
daemon_auto_start = false
model_catalog_lookup = false

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:${modelPort}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
requires_openai_auth = false
`;

const input = (text) => [{ type: "text", text }];

export class Codex {
  /** The bodies of the model's requests. */
  #received = [];

  static async start(scratch) {
    assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Codex must run with no network but loopback");
    const codex = new Codex();
    const model = http.createServer(async (incoming) => codex.#received.push(await readText(incoming).catch(() => "")));
    await once(model.listen(0, "127.0.0.1"), "listening");

    const home = path.dirname(write(path.join(scratch, "codex/config.toml"), config(model.address().port)));
    codex.env = { PATH: process.env.PATH, HOME: home, CODEX_HOME: home, MOCK_KEY: "placeholder" };
    codex.address = `127.0.0.1:${await freePort()}`;
    codex.child = new Child([CODEX, "app-server", "--listen", `ws://${codex.address}`], { cwd: home, env: codex.env });
    const socket = await until(() => `Codex to listen: ${codex.child.stderr}`, () => {
      const attempt = new WebSocket(`ws://${codex.address}`);
      return once(attempt, "open").then(() => attempt, () => undefined);
    });
    codex.rpc = new Rpc((text) => socket.send(text));
    socket.on("message", (data) => codex.rpc.receive(data));
    await codex.rpc.call("initialize", INITIALIZE);
    codex.rpc.send({ method: "initialized" });
    return codex;
  }

  /** Runs `send(threadId)` while a new thread is busy, and checks that its queue then holds `count`. */
  async held(count, send) {
    const threadId = await this.#busyThread();
    const result = await send(threadId);
    const { data } = await this.rpc.call("thread/queue/list", { threadId, limit: 100 });
    assert.equal(data.length, count);
    return result;
  }

  async #busyThread() {
    const { thread } = await this.rpc.call("thread/start", { cwd: this.env.HOME });
    const text = unique("work");
    await this.rpc.call("turn/start", { threadId: thread.id, input: input(text) });
    await until(() => `Codex to call the model: ${this.child.stderr}`, () => this.#received.some((body) => body.includes(text)));
    return thread.id;
  }

  /** The fields of `calls` that add to a thread's queue. */
  queues(threadId) {
    return {
      server: { webSocket: this.address },
      hello: [request("initialize", INITIALIZE), JSON.stringify({ method: "initialized" })],
      request: request("thread/queue/add", { threadId, input: input(notice()), clientUserMessageId: `${unique("m")}-{n}` }),
    };
  }

  /** The command that adds to a thread's queue. */
  oneShot(threadId) {
    return [CODEX, "queue", "--remote", `ws://${this.address}`, "--thread", threadId, "--message", notice()];
  }
}
