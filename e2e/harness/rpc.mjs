// The calling side of JSON-RPC 2.0, for the wire, the control protocol and AHP.

import { once } from "node:events";
import net from "node:net";
import { createInterface } from "node:readline";

export class Rpc {
  #nextId = 1;
  #pending = new Map();
  #ended;

  constructor(send, onNotification = () => {}) {
    this.send = (message) => send(JSON.stringify({ jsonrpc: "2.0", ...message }));
    this.onNotification = onNotification;
  }

  /** Speaks one object per line. */
  static overLines(input, output, onNotification) {
    const rpc = new Rpc((line) => output.write(`${line}\n`), onNotification);
    createInterface({ input })
      .on("line", (line) => rpc.receive(line))
      .on("error", () => {});
    input.on("close", () => rpc.end());
    return rpc;
  }

  /** Resolves to the result, or rejects with an `Error` that has the answer's `code` and `data`. */
  call(method, params = {}) {
    if (this.#ended) return Promise.reject(this.#ended);
    const id = this.#nextId++;
    this.send({ id, method, params });
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  receive(text) {
    const message = JSON.parse(text);
    if (message.method) return this.onNotification(message.method, message.params);
    const caller = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if (message.error) caller?.reject(Object.assign(new Error(message.error.message), message.error));
    else caller?.resolve(message.result);
  }

  /** Fails the calls that will never be answered. */
  end() {
    this.#ended = Object.assign(new Error("the connection ended"), { disconnected: true });
    for (const { reject } of this.#pending.values()) reject(this.#ended);
    this.#pending.clear();
  }
}

/** Connects to a channel with no SDK in between. `inject` takes a text or the whole parameters. */
export async function connect({ pipe, token }, clientName = "e2e") {
  const socket = net.connect(pipe);
  await once(socket, "connect");
  socket.on("error", () => {});
  const rpc = Rpc.overLines(socket, socket);
  await rpc.call("initialize", { clientName, token });
  return {
    inject: (params) => rpc.call("inject", typeof params === "string" ? { text: params } : params),
    close: () => socket.destroy(),
  };
}
