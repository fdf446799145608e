// Plays the user of Local chats, through the chat view's own input and commands.

import { MODELS, VERSIONS, until } from "../harness/index.mjs";
import { Chat, PROJECT_FILES } from "./chat.mjs";

export class LocalDriver {
  static vscodeOptions = { version: VERSIONS.newest, files: PROJECT_FILES };
  kind = "local";

  static async start({ vscode, model }) {
    const driver = Object.assign(new LocalDriver(), { vscode, model });
    await driver.prepare(vscode.window);
    return driver;
  }

  /** Enables Copilot in a window, as signing in would, and waits for its agent and models. */
  async prepare(window) {
    await window.ready();
    await until("Copilot's agent and models", () => window.page.evaluate(copilotIsReady, MODELS));
  }

  /** A new chat, shown in the chat view, after one turn. */
  async newChat({ window = this.vscode.window, ...choices } = {}) {
    await this.prepare(window);
    const { uuid, resource } = await window.page.evaluate(async () => {
      const reference = globalThis.service("IChatService").startNewLocalSession("panel");
      const { sessionId, sessionResource } = reference.object;
      await globalThis.service("chatWidgetService").openSession(sessionResource);
      reference.dispose();
      return { uuid: sessionId, resource: sessionResource.toString() };
    });
    const chat = Object.assign(new LocalChat(this.model), { uuid, resource, window, folder: window.folder });
    await chat.choose(choices);
    await chat.setAutoApprove(false);
    return chat.begin();
  }

  /** The model's answer that makes the agent run a shell command, which needs approval. */
  shellCall(command) {
    return { tool: "run_in_terminal", input: { command, explanation: "Run it", goal: "Run it", mode: "sync" } };
  }

  interrupt(window = this.vscode.window) {
    return window.startReloading();
  }

  resume(window = this.vscode.window) {
    return this.prepare(window);
  }

  stop() {}
}

/** Runs in the page. */
async function copilotIsReady(models) {
  const { service } = globalThis;
  const ENABLED_GLOBALLY = 12;
  const extensions = service("extensionsWorkbenchService");
  const copilot = extensions.local.find(({ identifier }) => identifier.id.toLowerCase() === "github.copilot-chat");
  if (!copilot) return false;
  if (copilot.enablementState !== ENABLED_GLOBALLY) await extensions.setEnablement(copilot, ENABLED_GLOBALLY);
  await service("IChatService").activateDefaultAgent("panel").catch(() => {});
  const agent = service("chatAgentService").getDefaultAgent("panel", "agent");
  if (!agent || agent.isCore) return false;
  const found = await service("ILanguageModelsService").selectLanguageModels({ vendor: "customendpoint" });
  return found.length >= models.length;
}

class LocalChat extends Chat {
  /** Runs `action({widget, model, resource, service}, argument)` in the page. Only a loaded chat has a model. */
  async inPage(action, argument) {
    const { page } = this.window;
    const parts = await page.evaluateHandle((uri) => {
      const { service } = globalThis;
      const resource = service("environmentService").userRoamingDataHome.constructor.parse(uri);
      const widget = service("chatWidgetService").getWidgetBySessionResource(resource);
      return { widget, model: service("IChatService").getSession(resource), resource, service };
    }, this.resource);
    try {
      return await parts.evaluate(action, argument);
    } finally {
      await parts.dispose();
    }
  }

  /** Runs `action` with the chat shown, as it is for a user who works in it. */
  async inView(action, argument) {
    await this.show();
    return this.inPage(action, argument);
  }

  show() {
    return this.window.showChat(this.resource);
  }

  /** Picks the agent and model for the user's next turns. */
  choose({ agent = "agent", model = MODELS[0] }) {
    const pick = ({ widget, service }, [agent, id]) => {
      const languageModels = service("ILanguageModelsService");
      const identifier = languageModels.getLanguageModelIds().find((it) => it.startsWith("customendpoint") && it.endsWith(id));
      const mode = widget.input.currentChatModesObs.get().findModeByName(agent);
      if (!mode || !identifier) return false;
      widget.input.setChatMode(mode.id);
      widget.input.setCurrentLanguageModel({ identifier, metadata: languageModels.lookupLanguageModel(identifier) }, true);
      return widget.input.currentModeObs.get().id === mode.id && widget.input.currentLanguageModel === identifier;
    };
    return until(`the agent ${agent} and the model ${model}`, () => this.inView(pick, [agent, model]));
  }

  /** Puts text in the input box. */
  draft(text) {
    return this.inView(({ widget }, text) => widget.setInput(text), text);
  }

  /** Submits `text`. Over a stopped queue, VS Code asks first; the user keeps the queue. */
  async say(text) {
    await this.draft(text);
    await this.inPage(({ widget }) => void widget.acceptInput());
    const keep = this.window.page.locator(".monaco-dialog-box .monaco-button", { hasText: "Keep" });
    await until("the user's turn to start", async () => {
      if (await keep.count()) await keep.click();
      return this.inPage(({ model }, text) => model.getRequests().some(({ message }) => message.text === text), text);
    });
  }

  async queue(text, queue = "queued") {
    await this.draft(text);
    await this.inPage(({ widget }, queue) => void widget.acceptInput(undefined, { queue }), queue);
    await until("the queued message", () =>
      this.inPage(({ model }, text) => model.getPendingRequests().some(({ request }) => request.message.text === text), text),
    );
  }

  /** chatpipe keeps its steer out of VS Code's queue, so all that shows is the request to yield. */
  pendingSteer() {
    return until("the steer to wait in the window", () => this.isAskedToYield());
  }

  isAskedToYield() {
    return this.inPage(({ resource, service }) => service("IChatService")._pendingRequests.get(resource).yieldRequested.get());
  }

  async stop() {
    await this.inView(({ widget, service }) => service("commandService").executeCommand("workbench.action.chat.cancel", { widget }));
    await this.idle();
  }

  idle() {
    return until("the turn to end", () => this.inPage(({ model }) => !model?.hasActiveRequest.get()));
  }

  async approve() {
    await this.show();
    await until("a tool to ask", () => this.inPage(({ model }) => Boolean(model.requestNeedsInput.get())));
    await this.inPage(({ resource, service }) =>
      service("commandService").executeCommand("workbench.action.chat.acceptTool", { sessionResource: resource }),
    );
  }

  rename(title) {
    return this.inPage(({ resource, service }, title) => service("IChatService").setChatSessionTitle(resource, title), title);
  }

  /** Unticks a tool in the tool picker, or ticks it again. `forChat` keeps that to this view's chat. */
  setTool(id, enabled, forChat = false) {
    const set = ({ widget }, [id, enabled, forChat]) => {
      const picker = widget.input.selectedToolsModel;
      const ticks = [...picker.entriesMap.get()].map(([entry, ticked]) => {
        const affected = entry.id === id || [...(entry.getTools?.() ?? [])].some((tool) => tool.id === id);
        return [entry, affected ? enabled : ticked];
      });
      picker.set(new Map(ticks), forChat);
    };
    return this.inView(set, [id, enabled, forChat]);
  }

  setAutoApprove(on) {
    return this.inView(({ widget }, level) => widget.input.setPermissionLevel(level), on ? "autoApprove" : "default");
  }

  setArchived(archived) {
    const set = async ({ resource, service }, archived) => {
      const { model } = service("agentSessions");
      if (!model.getSession(resource)) await model.resolve("local");
      model.getSession(resource)?.setArchived(archived);
      return model.getSession(resource)?.isArchived() === archived;
    };
    return until("the chat in the list of sessions", () => this.inPage(set, archived));
  }

  /** Does what Delete in the list of sessions does, once the user has confirmed it. */
  remove() {
    return this.inPage(async ({ widget, resource, service }) => {
      await widget?.clear();
      await service("IChatService").removeHistoryEntry(resource);
    });
  }

  rollBack() {
    return this.inView(async ({ widget, service }) => {
      const request = widget.viewModel.getItems().findLast((item) => "message" in item);
      await service("commandService").executeCommand("workbench.action.chat.restoreCheckpoint", request);
    });
  }
}
