// Runs the `chatpipe` binary in a scratch home.

import path from "node:path";

import { Child } from "./process.mjs";
import { CHATPIPE } from "./programs.mjs";
import { Rpc, connect } from "./rpc.mjs";
import { until } from "./wait.mjs";

export class Chatpipe {
  #children = [];

  /** `places` are the flags that say where VS Code is. */
  constructor(home, places = []) {
    this.home = home;
    this.places = places;
    this.stateDir = path.join(home, "chatpipe-state");
  }

  /** Starts `chatpipe` with exactly these arguments. */
  spawn(args, { env, cwd = this.home } = {}) {
    const base = { PATH: process.env.PATH, HOME: this.home, CHATPIPE_STATE_DIR: this.stateDir };
    const child = new Child([CHATPIPE, ...args], { cwd, env: { ...base, ...env } });
    this.#children.push(child);
    return child;
  }

  /** Runs it to its end, and returns `{code, stdout, stderr}`. */
  async run(args, { input = "", ...options } = {}) {
    const child = this.spawn(args, options);
    child.process.stdin.end(input);
    await until(() => `chatpipe ${args[0]} to end: ${child.stderr}`, () => child.ended !== undefined);
    return { code: await child.closed, stdout: child.stdout, stderr: child.stderr };
  }

  /** What `chatpipe sessions --json` lists. */
  async sessions() {
    const { code, stdout, stderr } = await this.run(["sessions", "--json", ...this.places]);
    if (code !== 0) throw new Error(`chatpipe sessions failed: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Waits for `sessions` to list the chat with this UUID, and returns its id. */
  async idOf(uuid) {
    let seen;
    const find = async () => {
      seen = await this.sessions().catch((error) => [error.message]);
      return seen.find((chat) => chat.id?.includes(uuid))?.id;
    };
    return until(() => `chat ${uuid} among ${JSON.stringify(seen)}`, find);
  }

  /** Runs `chatpipe open ID --json` and returns `{pipe, token, child, send, type}` once it is open. */
  async open(id, flags = ["--allow", "e2e"]) {
    const child = this.spawn(["open", id, "--json", ...this.places, ...flags]);
    await until("chatpipe open", () => child.stdout.includes("\n") || child.ended !== undefined);
    if (!child.stdout.includes("\n")) throw new Error(`chatpipe open ended with ${await child.closed}: ${child.stderr}`);
    const { pipe, token } = JSON.parse(child.stdout.split("\n")[0]);
    const env = { CHATPIPE_PIPE: pipe, CHATPIPE_TOKEN: token };
    return {
      pipe,
      token,
      child,
      /** Pipes `input` to `chatpipe send` as the client `e2e`. */
      send: (input, more = []) => this.run(["send", "--client", "e2e", ...more], { input, env }),
      /** Types a line, such as `deliver`, into `open`. */
      type: (line) => child.process.stdin.write(`${line}\n`),
    };
  }

  /** Starts `chatpipe broker`. */
  broker() {
    return new Broker(this.spawn(["broker", ...this.places]));
  }

  /** Kills every process that this started. */
  async stop() {
    await Promise.all(this.#children.splice(0).map((child) => child.kill()));
  }
}

/** `chatpipe broker`, driven as the extension drives it. */
class Broker {
  constructor(child) {
    this.child = child;
    /** The channels that closed by themselves, as `{chat, failure}`. */
    this.closed = [];
    const notified = (method, params) => method === "closed" && this.closed.push(params);
    this.rpc = Rpc.overLines(child.process.stdout, child.process.stdin, notified);
  }

  /** Opens a chat with these `OpenOptions`. The client `e2e` is allowed, and connected. */
  async open(id, options = {}) {
    const credential = await this.rpc.call("open", { chat: id, allow: ["e2e"], ...options });
    const client = await connect({ ...credential, token: credential.token ?? options.token });
    return new Channel(this, id, credential, client);
  }
}

class Channel {
  constructor(broker, id, credential, client) {
    Object.assign(this, { broker, id, credential, inject: client.inject });
  }

  /** Calls a control method, such as `deliverNow`, on this chat. */
  control(method, params = {}) {
    return this.broker.rpc.call(method, { chat: this.id, ...params });
  }

  /** The `ChannelState`, or nothing once the channel has closed. */
  async state() {
    const { channels } = await this.broker.rpc.call("state");
    return channels.find(({ chat }) => chat.id === this.id);
  }

  /** Waits until `test` holds for the `ChannelState`, and returns the state. */
  async until(what, test) {
    let state;
    const probe = async () => (state = await this.state()) && test(state) && state;
    return until(() => `${what}; the channel is ${JSON.stringify(state)}`, probe);
  }

  /** Waits until a new message would be held for this `HoldReason`, or for none if it is `null`. */
  holds(reason) {
    return this.until(`the hold ${reason}`, ({ hold }) => hold === reason);
  }

  /** Waits until nothing is held and the chat is free. */
  drained() {
    return this.until("an empty outbox", ({ hold, held }) => hold === null && held.length === 0);
  }
}
