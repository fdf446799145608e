// A broker with a console chat. Its turns go to a file, so that reading them slows no measure.

import assert from "node:assert/strict";
import { mkdtempSync, openSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

import { CHATPIPE, Child, until } from "../../e2e/harness/index.mjs";

/** The only settings that differ from the defaults. */
export const LIFTED = { ratePerSecond: 0, wakeBudget: 0 };

const CLIENTS = ["bench", "chatpipe-send", "chatpipe-run", ...Array.from({ length: 256 }, (_, n) => `bench-${n}`)];

export class ConsoleChat {
  #output;
  #partial = "";

  static async open(scratch) {
    const chat = new ConsoleChat();
    const folder = (chat.folder = mkdtempSync(path.join(scratch, "chat-")));
    chat.env = { HOME: folder, CHATPIPE_STATE_DIR: path.join(folder, "state") };
    const flags = [
      ...Object.entries(LIFTED).map(([name, value]) => `--set=${name}=${value}`),
      ...CLIENTS.map((client) => `--allow=${client}`),
      "--allow-steering=bench-0",
    ];
    writeFileSync(path.join(folder, "stdout"), "");
    chat.#output = openSync(path.join(folder, "stdout"));
    const words = ["/bin/sh", "-c", 'exec "$@" >>stdout 2>stderr', "sh", CHATPIPE, "open", "--console", "--json", ...flags];
    chat.child = new Child(words, { cwd: folder, env: chat.env });
    ({ pipe: chat.pipe, token: chat.token } = await until("chatpipe open", () => chat.#events()[0]));
    Object.assign(chat.env, { CHATPIPE_PIPE: chat.pipe, CHATPIPE_TOKEN: chat.token });
    return chat;
  }

  /** The events that were printed since the last call. */
  #events() {
    if (this.child.ended !== undefined) throw new Error(readFileSync(path.join(this.folder, "stderr"), "utf8"));
    const lines = (this.#partial + readFileSync(this.#output, "latin1")).split("\n");
    this.#partial = lines.pop();
    return lines.map((line) => JSON.parse(line));
  }

  /** Runs `send` while the chat is free, and checks that `count` messages arrive. */
  async free(count, send) {
    const result = await send();
    await this.arrivals(count);
    return result;
  }

  /** Runs `send` while the chat is busy, and checks that `count` messages arrive once it is free. */
  async held(count, send) {
    // The answer to the second line shows that the first has been read.
    this.child.process.stdin.write("busy\ncredential\n");
    await until("the chat to be busy", () => this.#events().length);
    const result = await send();
    assert.equal(this.#events().length, 0, "a busy chat got a turn");
    this.child.process.stdin.write("idle\n");
    await this.arrivals(count);
    return result;
  }

  /** Waits for exactly `count` messages, and returns their turns. */
  async arrivals(count) {
    const turns = [];
    const arrived = () => turns.reduce((sum, { messages }) => sum + messages.length, 0);
    await until(() => `${count} messages, not ${arrived()}`, () => (turns.push(...this.#events()), arrived() >= count));
    assert.equal(arrived(), count);
    return turns;
  }

  /** Waits until `text` arrives, in however many messages. */
  arrivalOf(text) {
    return until(`a turn with ${text}`, () => this.#events().some((turn) => turn.text.includes(text)));
  }
}
