// The only fake: a loopback server that streams OpenAI chat completions and records each request.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { text as readText } from "node:stream/consumers";

import { until } from "./wait.mjs";

/** The first is the default. Tests pick the second to see that a choice is kept. */
export const MODELS = ["fake-default", "fake-chosen"];

/** The context is this large so that no host shortens a history that a test reads back. */
export const MAX_INPUT_TOKENS = 4_000_000;

function contentText({ content }) {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");
}

/** What the model received in one request. */
class Request {
  constructor(body) {
    this.body = body;
    this.model = body.model;
    /** The names of the tools, sorted. */
    this.tools = (body.tools ?? []).map((tool) => tool.function?.name ?? tool.name).sort();
    const lastAnswer = body.messages.findLastIndex(({ role }) => role === "assistant");
    this.fresh = body.messages.slice(lastAnswer + 1).filter(({ role }) => role !== "system");
    /** The text that follows the model's last answer. */
    this.latest = this.fresh.map(contentText).join("\n");
  }

  /** The text of every message, history included. */
  get text() {
    return this.body.messages.map(contentText).join("\n");
  }

  get system() {
    return this.body.messages.filter(({ role }) => role === "system").map(contentText).join("\n");
  }

  /** The URLs of the images that follow the model's last answer. */
  get images() {
    const parts = this.fresh.flatMap(({ content }) => (Array.isArray(content) ? content : []));
    return parts.filter((part) => part.type === "image_url").map((part) => part.image_url.url);
  }
}

/** A match is a function of the request, or a string that its `latest` text contains. */
function matcher(match) {
  return typeof match === "function" ? match : (request) => request.latest.includes(match);
}

export class FakeModel {
  /** The agents' requests, oldest first. Side requests, as for a title, have no tools and are left out. */
  requests = [];
  #rules = [];

  static async start() {
    const model = new FakeModel();
    model.server = http.createServer((request, response) => {
      model.#serve(request, response).catch(() => response.destroy());
    });
    // It is also VS Code's proxy, so that nothing leaves this machine.
    model.server.on("connect", (_, socket) => socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"));
    await once(model.server.listen(0, "127.0.0.1"), "listening");
    model.url = `http://127.0.0.1:${model.server.address().port}`;
    return model;
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }

  /** Every request so far that matches. */
  matching(match) {
    return this.requests.filter(matcher(match));
  }

  /** Waits for the first request that matches. */
  received(match) {
    return until(`the model to receive ${match}`, () => this.requests.find(matcher(match)));
  }

  /**
   * Scripts the answer to the next `times` requests that match, and returns a function that ends
   * the script. An answer is `{text}`, `{tool, input}` or `{status}`, or an async function of the
   * request that returns one. Unscripted requests get a short text.
   */
  script(match, answer, times = 1) {
    const rule = { matches: matcher(match), answer, times };
    this.#rules.push(rule);
    return () => (rule.times = 0);
  }

  /** Keeps the next matching request unanswered until `release(answer?)`. */
  hold(match) {
    const { promise, resolve } = Promise.withResolvers();
    let held;
    this.script(match, (request) => ((held = request), promise));
    return { arrived: () => until(`the model to receive ${match}`, () => held), release: resolve };
  }

  async #serve(request, response) {
    const raw = await readText(request);
    const json = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const route = request.url.split("?")[0];
    if (route === "/models") return json(200, { object: "list", data: MODELS.map(describeModel) });
    if (route === "/copilot_internal/user") return json(200, describeUser(this.url));
    if (!route.endsWith("/chat/completions")) return json(404, { message: "not found" });

    const received = new Request(JSON.parse(raw));
    const answer = received.tools.length ? await this.#answer(received) : { text: "A chat" };
    if (answer.status) return json(answer.status, { error: { message: "scripted failure" } });
    const { message, finish_reason } = completion(answer);
    const head = { id: `chatcmpl-${randomUUID()}`, created: 1, model: received.model };
    const usage = { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12 };
    if (!received.body.stream) {
      return json(200, { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage });
    }
    const events = [
      { choices: [{ index: 0, delta: message, finish_reason: null }] },
      { choices: [{ index: 0, delta: {}, finish_reason }], usage },
    ].map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end([...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join(""));
  }

  async #answer(request) {
    this.requests.push(request);
    const rule = this.#rules.find(({ matches, times }) => times > 0 && matches(request));
    if (!rule) return {};
    rule.times -= 1;
    return (typeof rule.answer === "function" ? await rule.answer(request) : rule.answer) ?? {};
  }
}

function completion({ text = "Noted.", tool, input = {} }) {
  if (!tool) return { message: { role: "assistant", content: text }, finish_reason: "stop" };
  const call = { name: tool, arguments: JSON.stringify(input) };
  const tool_calls = [{ index: 0, id: `call_${randomUUID().slice(0, 8)}`, type: "function", function: call }];
  return { message: { role: "assistant", content: null, tool_calls }, finish_reason: "tool_calls" };
}

function describeModel(id) {
  return {
    id,
    name: id,
    object: "model",
    vendor: "Fake",
    version: id,
    model_picker_enabled: true,
    is_chat_default: id === MODELS[0],
    policy: { state: "enabled" },
    supported_endpoints: ["/chat/completions"],
    capabilities: {
      type: "chat",
      family: id,
      tokenizer: "o200k_base",
      supports: { streaming: true, tool_calls: true, parallel_tool_calls: true, vision: true },
      limits: {
        max_context_window_tokens: MAX_INPUT_TOKENS + 4096,
        max_prompt_tokens: MAX_INPUT_TOKENS,
        max_output_tokens: 4096,
        vision: { max_prompt_images: 5, max_prompt_image_size: 3 << 20, supported_media_types: ["image/png"] },
      },
    },
  };
}

function describeUser(url) {
  return {
    login: "e2e",
    copilot_plan: "individual",
    access_type_sku: "e2e",
    chat_enabled: true,
    is_mcp_enabled: true,
    endpoints: { api: url, telemetry: url },
  };
}
