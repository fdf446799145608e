// One window: which workspace it has, which chats, and the way to link to one.

/* global keptInWindow, ChatLink */
/* exported Workbench, PANEL */

/** The location of chats in the chat view and in editors, as opposed to inline chats. */
const PANEL = "panel";
const RESTORED_PHASE = 3;

/** The services that chatpipe uses, and the ids that VS Code gives them. */
const SERVICES = {
  agents: "chatAgentService",
  chat: "IChatService",
  configuration: "configurationService",
  environment: "environmentService",
  extensions: "extensionService",
  languageModels: "ILanguageModelsService",
  lifecycle: "lifecycleService",
  modes: "chatModeService",
  product: "productService",
  prompts: "IPromptsService",
  sessions: "agentSessions",
  storage: "storageService",
  terminals: "terminalChatService",
  tools: "ILanguageModelToolsService",
  widgets: "chatWidgetService",
  workspace: "contextService",
};

class Workbench {
  constructor() {
    this.container = keptInWindow().container;
    this.ids = new Map([...this.container._services._entries.keys()].map((id) => [String(id), id]));
    this.links = new Map();
    for (const [name, id] of Object.entries(SERVICES)) {
      let service;
      // The container hands out lazy proxies, whose `valueOf` gives the service itself.
      const find = () => this.container.invokeFunction((accessor) => accessor.get(this.ids.get(id))).valueOf();
      Object.defineProperty(this, name, { get: () => (service ??= find()) });
    }
  }

  /** Says what this window is, once it has restored its views. */
  async describe() {
    await this.lifecycle.when(RESTORED_PHASE);
    const missing = Object.values(SERVICES).filter((id) => !this.ids.has(id));
    const chat = this.ids.has(SERVICES.chat) ? Object.getPrototypeOf(this.chat) : {};
    const methods = Object.values(Object.getOwnPropertyDescriptors(chat)).map(({ value }) => String(value));
    missing.push(...["acquireOrLoadSession", "parseChatRequest", "setYieldRequested"].filter((name) => !chat[name]));
    const { id, folders, configuration } = this.workspace.getWorkspace();
    return {
      version: this.product.version,
      signsTurns: methods.some((source) => source.includes("isSystemInitiated")),
      missing,
      // Windows with nothing open share one store of chats.
      workspace: folders.length > 0 || configuration ? id : null,
    };
  }

  /** The paths of the open folders. In a remote window they are the remote machine's. */
  folders() {
    return this.workspace.getWorkspace().folders.map(({ uri }) => (uri.scheme === "file" ? uri.fsPath : uri.path));
  }

  get Uri() {
    return this.environment.userRoamingDataHome.constructor;
  }

  isArchived(resource) {
    return this.sessions.model.isArchived({ resource });
  }

  /** Every chat that can be opened. It loads none. */
  async list() {
    const chats = [];
    const add = (resource, title, lastActivity, busy) => {
      if (!this.isArchived(resource)) {
        chats.push({ resource: resource.toString(), title: title.toWellFormed(), lastActivity, busy });
      }
    };
    for (const item of await this.chat.getHistorySessionItems()) {
      add(item.sessionResource, item.title, item.lastMessageDate, false);
    }
    for (const model of this.chat.chatModels.get()) {
      if (isListed(model)) add(model.sessionResource, model.title, model.lastMessageDate, model.hasActiveRequest.get());
    }
    return { chats, folders: this.folders() };
  }

  /** How firmly this window holds a chat. */
  async claim(uri) {
    const resource = this.Uri.parse(uri);
    const model = this.chat.getSession(resource);
    if (model?.isDeleted) return "none";
    if (model) return this.widgets.getWidgetBySessionResource(resource) ? "shown" : "loaded";
    const stored = await this.chat.getHistorySessionItems();
    if (stored.some((item) => item.sessionResource.path === resource.path)) return "stored";
    return stored.length > 0 || [...this.chat.chatModels.get()].some(isListed) ? "none" : "empty";
  }

  /** Loads a chat and starts link number `key` to it. Returns its state, or why it cannot. */
  async link(key, uri) {
    const never = { isCancellationRequested: false, onCancellationRequested: () => ({ dispose() {} }) };
    const reference = await this.chat.acquireOrLoadSession(this.Uri.parse(uri), PANEL, never, "chatpipe");
    if (!reference) return "unreadable";
    try {
      const model = reference.object;
      if (model.isReadOnly?.get() || model.isImported || model.initialLocation !== PANEL) {
        reference.dispose();
        return "readOnly";
      }
      const link = new ChatLink(this, reference, await this.modes.getLocalModes(), () => this.links.delete(key));
      this.links.set(key, link);
      return { linked: link.refresh() };
    } catch (error) {
      reference.dispose();
      throw error;
    }
  }

  /** Calls a method of link number `key`. A link that has ended answers `null`. */
  async onLink(key, method, ...args) {
    return (await this.links.get(key)?.[method](...args)) ?? null;
  }
}

function isListed(model) {
  const { scheme, authority } = model.sessionResource;
  const local = scheme === "vscode-chat-session" && authority === "local";
  return local && model.initialLocation === PANEL && model.hasRequests && !model.isImported && !model.isDeleted;
}
