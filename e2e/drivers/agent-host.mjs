// Plays the user of agent-host chats. Typing in the page would ask for a sign-in, so this sends
// the actions that the page would send, as a client of its own.

import { randomUUID } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { until } from "../harness/index.mjs";
import { AhpClient, ROOT_CHANNEL } from "./ahp.mjs";
import { Chat, PROJECT_FILES, unique } from "./chat.mjs";

const PROVIDER = "copilotcli";

export class AgentHostDriver {
  static vscodeOptions = { agentHost: true, files: PROJECT_FILES };
  kind = "agentHost";

  static async start({ vscode, model }) {
    const driver = Object.assign(new AgentHostDriver(), { vscode, model });
    await driver.#connect();
    await driver.signIn();
    return driver;
  }

  async #connect() {
    const connect = () => AhpClient.connect(this.vscode.agentHostSocket).catch(() => undefined);
    this.client = await until("the agent host", connect);
  }

  async signIn() {
    await this.client.call("authenticate", ROOT_CHANNEL, { resource: "https://api.github.com", token: "placeholder" });
    await until("the agent's models", async () => {
      const { agents } = await this.client.state(ROOT_CHANNEL);
      return agents.find(({ provider }) => provider === PROVIDER)?.models.length;
    });
  }

  /** A new session's first chat, after one turn. */
  async newChat({ window = this.vscode.window, ...choices } = {}) {
    const uuid = randomUUID();
    const session = `${PROVIDER}:/${uuid}`;
    const folder = window?.folder ?? this.vscode.folder;
    const workingDirectories = [pathToFileURL(folder).href];
    await this.client.call("createSession", session, { provider: PROVIDER, workingDirectories });
    const { defaultChat } = await this.client.state(session);
    return new AgentHostChat(this, { uuid, session, channel: defaultChat, window, folder }, choices).begin();
  }

  /** The model's answer that makes the agent run a shell command, which needs approval. */
  shellCall(command) {
    return { tool: "bash", input: { command, description: "Run a command" } };
  }

  /** Kills the host. The next one has no sign-in, and so is not ready, until `resume`. */
  async interrupt() {
    this.client.close();
    // VS Code gives up on a host that has died a few times, so every third time it restarts too.
    this.interruptions = (this.interruptions ?? 0) + 1;
    if (this.interruptions % 3 === 0) {
      await this.vscode.server.kill();
      await this.vscode.startServer();
      await this.vscode.window?.reload();
    } else {
      this.vscode.killAgentHost();
    }
    await this.#connect();
  }

  resume() {
    return this.signIn();
  }

  stop() {
    this.client.close();
  }
}

class AgentHostChat extends Chat {
  constructor(driver, place, { agent, model }) {
    super(driver.model);
    Object.assign(this, place, { driver });
    this.choose({ agent, model });
  }

  /** Picks the agent and model for the user's next turns. */
  choose({ agent, model }) {
    const file = path.join(this.folder, `.github/agents/${agent}.agent.md`);
    this.choices = { agent: agent && { uri: pathToFileURL(file).href }, model: model && { id: model } };
  }

  /** Another chat in the same session, after one turn. */
  async sibling() {
    return (await this.#addChat()).begin();
  }

  /** Another chat in the same session, which starts as a copy of this one. */
  async fork() {
    const { turns } = await this.state();
    return this.#addChat({ kind: "fork", chat: this.channel, turnId: turns.at(-1).id });
  }

  async #addChat(source) {
    const uuid = randomUUID();
    const channel = this.channel.replace("//default/", `//${uuid}/`);
    const { session, window, folder } = this;
    await this.driver.client.call("createChat", session, { chat: channel, source });
    return new AgentHostChat(this.driver, { uuid, session, channel, window, folder }, {});
  }

  /** Waits until the agent has written `text` to disk, where a crash cannot lose it. */
  stored(text) {
    const logs = path.join(this.driver.vscode.home, ".copilot/session-state/*/events.jsonl");
    return until(`${text} on disk`, () => globSync(logs).some((log) => readFileSync(log, "utf8").includes(text)));
  }

  /** The host's `ChatState`. */
  state() {
    return this.driver.client.state(this.channel);
  }

  /** Dispatches an action and waits for the host to accept it. */
  async act(action, channel = this.channel) {
    await this.driver.client.state(channel);
    await this.driver.client.dispatch(channel, action);
  }

  #message(text) {
    return { text, origin: { kind: "user" }, ...this.choices };
  }

  /** Stores what stands in the input box, as a window does. */
  draft(text) {
    return this.act({ type: "chat/draftChanged", draft: this.#message(text) });
  }

  async say(text) {
    await this.draft("");
    const startedAt = new Date().toISOString();
    await this.act({ type: "chat/turnStarted", turnId: randomUUID(), startedAt, message: this.#message(text) });
  }

  queue(text, kind = "queued") {
    return this.act({ type: "chat/pendingMessageSet", kind, id: unique("user"), message: this.#message(text) });
  }

  pendingSteer(text) {
    return until("the steer", async () => (await this.state()).steeringMessage?.message.text.includes(text));
  }

  async stop() {
    const { activeTurn } = await this.state();
    await this.act({ type: "chat/turnCancelled", turnId: activeTurn.id, duration: 1 });
  }

  idle() {
    return until("the turn to end", async () => !(await this.state()).activeTurn);
  }

  async approve() {
    const confirmation = await until("a tool to ask", async () => {
      const { activeTurn } = await this.state();
      const part = activeTurn?.responseParts.find(({ toolCall }) => toolCall?.status === "pending-confirmation");
      return part && { turnId: activeTurn.id, toolCallId: part.toolCall.toolCallId };
    });
    await this.act({ type: "chat/toolCallConfirmed", ...confirmation, approved: true, confirmed: "user-action" });
  }

  show() {
    return this.window.showChat(`agent-host-${this.session}`);
  }

  configure(config) {
    return this.act({ type: "session/configChanged", config }, this.session);
  }

  setAutoApprove(on) {
    return this.configure({ autoApprove: on ? "autoApprove" : "default" });
  }

  rename(title) {
    return this.act({ type: "session/titleChanged", title }, this.session);
  }

  setArchived(isArchived) {
    return this.act({ type: "session/isArchivedChanged", isArchived }, this.session);
  }

  remove() {
    return this.driver.client.call("disposeSession", this.session);
  }

  async rollBack() {
    const { turns } = await this.state();
    await this.act({ type: "chat/truncated", turnId: turns.at(-2)?.id });
  }
}
