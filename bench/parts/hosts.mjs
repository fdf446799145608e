// The two kinds of chat on real VS Code, and the bare calls that wake each with no chatpipe.
//
// A host has `bareCall(chat, text, {busy})`, and `watchGap(chat)`, whose result later gives the
// milliseconds from the end of the running turn to the start of the next, as the host shows them.
// `grow(chat, turns)` adds finished turns, and `quickChat()` makes a chat in the quickest way.

import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import WebSocket from "ws";

import { AgentHostDriver } from "../../e2e/drivers/agent-host.mjs";
import { unique } from "../../e2e/drivers/chat.mjs";
import { LocalDriver } from "../../e2e/drivers/local.mjs";
import { Chatpipe, FakeModel, Rpc, VsCode, until } from "../../e2e/harness/index.mjs";
import { LIFTED } from "./console.mjs";

class Host {
  static async start(options = {}) {
    const host = new this();
    host.model = await FakeModel.start();
    host.vscode = await VsCode.start(host.model, { ...this.Driver.vscodeOptions, ...options });
    process.on("exit", () => rmSync(host.vscode.scratch, { recursive: true, force: true, maxRetries: 5 }));
    host.chatpipe = new Chatpipe(host.vscode.home, host.vscode.flags);
    host.driver = await this.Driver.start(host);
    return host;
  }

  /** Opens `chat` in `broker`, and waits until it is free. */
  async open(chat, broker = this.chatpipe.broker()) {
    const channel = await broker.open(await this.chatpipe.idOf(chat.uuid), { limits: LIFTED });
    await channel.drained();
    return channel;
  }

  /** The milliseconds from the start of `send` until the model has `text`. */
  async timeToModel(text, send) {
    let arrival;
    this.model.script(text, () => void (arrival = performance.now()));
    const start = performance.now();
    await send();
    return (await until(`the model to receive ${text}`, () => arrival)) - start;
  }

  /** Waits until the chat has no turn and nothing held, and VS Code has tidied up after the last. */
  async settle(chat, channel) {
    await chat.idle();
    await channel.drained();
    await sleep(100);
  }
}

export class AgentHost extends Host {
  static Driver = AgentHostDriver;

  bareCall(chat, text) {
    const message = { text, origin: { kind: "systemNotification" }, _meta: { "vscode.chat.systemInitiatedLabel": "bench" } };
    return this.driver.client.dispatch(chat.channel, { type: "chat/pendingMessageSet", kind: "queued", id: unique("m"), message });
  }

  watchGap(chat) {
    const { socket } = this.driver.client;
    const moments = {};
    const note = (data) => {
      const { channel, action } = JSON.parse(data).params ?? {};
      if (action && channel === chat.channel) moments[action.type] ??= performance.now();
    };
    socket.on("message", note);
    return async () => {
      await until("the next turn", () => moments["chat/turnStarted"]);
      socket.off("message", note);
      return moments["chat/turnStarted"] - moments["chat/turnComplete"];
    };
  }

  async grow(chat, turns) {
    const texts = Array.from({ length: turns }, () => unique("turn"));
    for (const text of texts) await this.bareCall(chat, text);
    for (const text of texts) await this.model.received(text);
    await chat.idle();
  }

  async quickChat() {
    return (this.session ??= await this.driver.newChat()).sibling();
  }
}

export class LocalHost extends Host {
  static Driver = LocalDriver;

  static async start(options) {
    const host = await super.start(options);
    // Playwright's own way into the page would slow the bare call down.
    const targets = await (await fetch(`http://127.0.0.1:${host.vscode.cdpPort}/json`)).json();
    const socket = new WebSocket(targets.find(({ type }) => type === "page").webSocketDebuggerUrl);
    await once(socket, "open");
    host.cdp = new Rpc((text) => socket.send(text.replace('"jsonrpc":"2.0",', "")));
    socket.on("message", (data) => host.cdp.receive(data));
    return host;
  }

  /** Runs `action(parts, ...args)` in the page, with the parts of the chat `resource`, if any. */
  async #inPage({ resource }, action, ...args) {
    const expression = `(${action})((${chatParts})(${JSON.stringify(resource)}), ...${JSON.stringify(args)})`;
    const { result, exceptionDetails } = await this.cdp.call("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
    assert.equal(exceptionDetails, undefined);
    return result.value;
  }

  /** The options give the turn the tools and instructions that chatpipe's has. */
  bareCall(chat, text, { busy = false } = {}) {
    const send = async ({ chats, widget, resource }, text, busy) => {
      const options = widget.getModeRequestOptions();
      const { kind } = await chats.sendRequest(resource, text, {
        ...options,
        userSelectedModelId: widget.input.currentLanguageModel,
        instructionContext: { modeKind: options.modeInfo.kind, enabledTools: options.userSelectedTools.get() },
        queue: busy ? "queued" : undefined,
        isSystemInitiated: true,
        systemInitiatedLabel: "bench",
      });
      if (kind === "rejected") throw new Error("VS Code rejected the turn");
    };
    return this.#inPage(chat, send, text, busy);
  }

  async watchGap(chat) {
    await this.#inPage(chat, ({ model }) => {
      const moments = {};
      globalThis.benchGap = new Promise((resolve) => {
        const listener = model.onDidChange(({ kind }) => {
          moments[kind] ??= performance.now();
          if (kind !== "addRequest") return;
          listener.dispose();
          resolve(moments.addRequest - moments.completedRequest);
        });
      });
    });
    return () => this.#inPage(chat, () => globalThis.benchGap);
  }

  /** Writes the turns into the chat, since running 500 would take minutes. */
  grow(chat, turns) {
    const add = async ({ chats, resource }, turns) => {
      for (let n = 0; n < turns; n++) await chats.addCompleteRequest(resource, `turn ${n}`, undefined, 0, { message: "Noted." });
    };
    return this.#inPage(chat, add, turns);
  }

  async quickChat() {
    const chat = await this.#inPage({}, ({ chats }) => {
      const { sessionId, sessionResource } = chats.startNewLocalSession("panel").object;
      return { uuid: sessionId, resource: sessionResource.toString() };
    });
    await this.grow(chat, 1);
    return chat;
  }
}

/** Runs in the page. */
function chatParts(uri) {
  const chats = globalThis.service("IChatService");
  if (!uri) return { chats };
  const resource = globalThis.service("environmentService").userRoamingDataHome.constructor.parse(uri);
  const widget = globalThis.service("chatWidgetService").getWidgetBySessionResource(resource);
  return { chats, resource, widget, model: chats.getSession(resource) };
}
