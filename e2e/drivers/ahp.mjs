// A small client of the Agent Host Protocol. It keeps no state: it asks for a snapshot each time.

import { randomUUID } from "node:crypto";
import { once } from "node:events";

import WebSocket from "ws";

import { Rpc } from "../harness/rpc.mjs";
import { until } from "../harness/wait.mjs";

export const ROOT_CHANNEL = "ahp-root://";

export class AhpClient {
  /** Every action and notification received, oldest first. */
  events = [];
  id = randomUUID();
  #sequence = 0;

  static async connect(socketPath) {
    const client = new AhpClient();
    client.socket = new WebSocket(`ws+unix:${socketPath}:/`);
    await once(client.socket, "open");
    const notified = (method, params) => client.events.push({ method, ...params });
    client.rpc = new Rpc((text) => client.socket.send(text), notified);
    client.socket.on("message", (data) => client.rpc.receive(data));
    client.socket.on("error", () => {}).on("close", () => client.rpc.end());
    await client.call("initialize", ROOT_CHANNEL, { protocolVersions: ["1.0.0", "0.9.0"], clientId: client.id });
    return client;
  }

  call(method, channel, params = {}) {
    return this.rpc.call(method, { channel, ...params });
  }

  /** Subscribes to a channel and returns its present state. */
  async state(channel) {
    return (await this.call("subscribe", channel)).snapshot.state;
  }

  /** Dispatches an action on a subscribed channel, and waits for its echo. */
  async dispatch(channel, action) {
    const clientSeq = ++this.#sequence;
    this.rpc.send({ method: "dispatchAction", params: { channel, clientSeq, action } });
    const isEcho = ({ origin }) => origin?.clientId === this.id && origin.clientSeq === clientSeq;
    const { rejectionReason } = await until(`the echo of ${action.type}`, () => this.events.findLast(isEcho));
    if (rejectionReason) throw new Error(`the host rejected ${action.type}: ${rejectionReason}`);
  }

  close() {
    this.socket.terminate();
  }
}
