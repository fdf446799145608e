// What the scenarios need from a kind of chat. Each driver's chats extend this class.

import { randomUUID } from "node:crypto";

/** The workspace files that every driver passes as `vscodeOptions.files`. */
export const PROJECT_FILES = {
  ".github/copilot-instructions.md": "PROJECT-INSTRUCTIONS\n",
  ".github/agents/restricted.agent.md":
    "---\nname: restricted\ndescription: Only reads\ntools: ['read']\n---\nRESTRICTED-AGENT-PROMPT\n",
};

/** A word that appears nowhere else. */
export function unique(prefix) {
  return `${prefix}-${randomUUID().slice(0, 8)}`;
}

/**
 * One chat, as its user works it. A subclass sets `uuid` and `window` and provides:
 *
 * - `say(text)`: starts a turn on a chat that runs none, with the chat's agent and model.
 * - `queue(text, mode = "queued")`: queues a message behind the running turn, or steers it.
 * - `pendingSteer(text)`: waits until VS Code holds a steer that contains `text`.
 * - `choose({agent, model})`: picks them for the user's next turns.
 * - `stop()`: presses Stop, and waits for the turn to end.
 * - `idle()`: waits until no turn runs.
 * - `approve()`: waits for a tool to ask, and allows it once.
 * - `show()`: shows the chat in its window's chat view.
 * - `rename(title)`, `setAutoApprove(on)`, `setArchived(on)`, `remove()`.
 * - `rollBack()`: restores the checkpoint from before the last turn.
 */
export class Chat {
  /** Stands in the first turn, and so in every later request of this chat. */
  tag = unique("chat");

  constructor(model) {
    this.model = model;
  }

  /** Runs the user's first turn, and keeps what the model received as `first`. */
  async begin() {
    this.first = await this.turn(this.tag);
    return this;
  }

  /** Runs a whole turn of the user's, and returns what the model received. */
  async turn(text = unique("user")) {
    await this.say(text);
    const request = await this.model.received(text);
    await this.idle();
    return request;
  }

  /** Starts a turn that runs until `release(answer?)` is called on the result. */
  async occupy() {
    const text = unique("work");
    const held = this.model.hold(text);
    await this.say(text);
    await held.arrived();
    return held;
  }

  /** The requests that this chat has made. */
  requests() {
    return this.model.matching((request) => request.text.includes(this.tag));
  }
}
