// Keeps one chat loaded, and tells the broker each time that its state changes.

/* global nextTask, chatState, isRolledBack, Startup, handOver, trace, withdraw */
/* exported ChatLink */

/** A broker asks for the next state at once. One that has not done so after this long is gone. */
const LEASE_MS = 60_000;
const CHAT_INDEX_KEY = "chat.ChatSessionStore.index";
const [APPLICATION_SCOPE, WORKSPACE_SCOPE] = [-1, 1];

class ChatLink {
  constructor(workbench, reference, modes, forget) {
    this.workbench = workbench;
    this.model = reference.object;
    this.resource = this.model.sessionResource;
    this.modes = modes;
    this.userTurns = this.model.getRequests().filter((request) => !request.isSystemInitiated).length;
    this.rollbacks = 0;
    /** Starts false, so that a rollback which can still be redone counts: a turn would make it final. */
    this.rolledBack = false;
    this.shuttingDown = false;
    this.deleted = false;
    this.closed = false;
    /** The last state, and a number that rises whenever it changes. */
    this.report = { revision: 0 };
    this.changed = Promise.withResolvers();
    this.observed = new Set();
    this.disposables = [reference, { dispose: forget }];
    const schedule = () => this.schedule();
    this.observer = { beginUpdate() {}, endUpdate: schedule, handlePossibleChange() {}, handleChange: schedule };
    this.startup = new Startup(workbench, () => this.model.inputModel.state.get()?.selectedModel?.identifier, schedule);
    this.disposables.push(this.startup);
    this.subscribe();
    this.renewLease();
  }

  subscribe() {
    const { chat, configuration, languageModels, lifecycle, sessions, storage, widgets, workspace } = this.workbench;
    const on = (event, listener) => {
      const subscription = event?.((change) => {
        listener?.(change);
        this.schedule();
      });
      if (subscription) this.disposables.push(subscription);
    };
    on(this.model.onDidChange, ({ kind, request }) => {
      if (kind === "addRequest" && !request.isSystemInitiated) this.userTurns += 1;
    });
    on(this.model.onDidChangePendingRequests);
    on(chat.onDidDisposeSession, () => (this.deleted ||= this.model.isDeleted));
    on(lifecycle.onWillShutdown, () => (this.shuttingDown = true));
    on(languageModels.onDidChangeLanguageModels);
    on(this.modes.onDidChange);
    on(configuration.onDidChangeConfiguration);
    on(sessions.model.onDidChangeSessionArchivedState);
    on(workspace.onDidChangeWorkspaceFolders);
    on(widgets.onDidAddWidget);
    on(widgets.onDidBackgroundSession);
    on(widgets.onDidChangeFocusedSession);

    // Deleting all chats at once empties the index, but tells no chat that is loaded.
    const indexed = () => Boolean(chat._chatSessionStore?.getMetadataForSessionSync(this.resource));
    let wasIndexed = indexed();
    const store = { add: (disposable) => (this.disposables.push(disposable), disposable) };
    for (const scope of [APPLICATION_SCOPE, WORKSPACE_SCOPE]) {
      on(storage.onDidChangeValue(scope, CHAT_INDEX_KEY, store), () => {
        this.deleted ||= wasIndexed && !chat.hasSessions();
        wasIndexed = indexed();
      });
    }
  }

  /** Refreshes once the window has finished what it is doing, so that no halfway state is reported. */
  schedule() {
    this.scheduled ??= nextTask().then(() => {
      this.scheduled = undefined;
      if (!this.closed) this.refresh();
    });
  }

  /** Reads the state now, and watches whatever that read. Returns `{revision, state}`. */
  refresh() {
    const observed = new Set();
    const watch = (observable) => {
      if (!observable) return undefined;
      if (!this.observed.has(observable) && !observed.has(observable)) observable.addObserver(this.observer);
      observed.add(observable);
      return observable.get();
    };
    const rolledBack = isRolledBack(this.model);
    if (rolledBack && !this.rolledBack) this.rollbacks += 1;
    this.rolledBack = rolledBack;
    let state;
    try {
      state = chatState(this, watch);
    } catch (error) {
      // A state that can no longer be read must not go on looking free.
      this.close();
      throw error;
    } finally {
      this.observed.difference(observed).forEach((observable) => observable.removeObserver(this.observer));
      this.observed = observed;
    }
    if (JSON.stringify(state) !== JSON.stringify(this.report.state)) {
      this.report = { revision: this.report.revision + 1, state };
      this.changed.resolve();
      this.changed = Promise.withResolvers();
    }
    return this.report;
  }

  /** Waits for a state after `revision`. There is none once the link has closed. */
  async next(revision) {
    clearTimeout(this.lease);
    if (this.report.revision <= revision) await this.changed.promise;
    if (this.closed) return undefined;
    this.renewLease();
    return this.report;
  }

  /** A window is not told when a debugger goes away, so a dead broker's link has to lapse. */
  renewLease() {
    this.lease = setTimeout(() => this.close(), LEASE_MS);
  }

  /** Gives the chat a turn, unless its state is no longer the one numbered `revision`. */
  handOver(turn, revision) {
    return this.answer(this.refresh().revision === revision ? handOver(this, turn) : { kind: "stale" });
  }

  trace(heading) {
    return this.answer(trace(this, heading));
  }

  withdraw(heading) {
    withdraw(this, heading);
  }

  /** Joins an outcome with the state that it left behind. */
  async answer(pending) {
    const outcome = await pending;
    await nextTask();
    return { outcome, report: this.closed ? null : this.refresh() };
  }

  close() {
    if (this.closed) return;
    this.closed = true;
    clearTimeout(this.lease);
    this.observed.forEach((observable) => observable.removeObserver(this.observer));
    this.disposables.forEach((disposable) => disposable.dispose());
    this.changed.resolve();
  }
}
