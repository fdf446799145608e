// Starts Copilot in a window, as showing a chat would, and knows when it has finished starting.
//
// Its agent registers first. Tools, skills and models follow, and nothing announces the last one.

/* global PANEL */
/* exported Startup */

/** The phase in which VS Code's own last contributions start. */
const EVENTUALLY_PHASE = 4;
/** Starting is over once no tool or skill has changed for this long, or else after the longer time. */
const QUIET_MS = 1000;
const LONGEST_SETTLING_MS = 10_000;

class Startup {
  /** Calls `changed` whenever `finished` may have changed. */
  constructor(workbench, modelId, changed) {
    Object.assign(this, { workbench, modelId, changed });
    this.finished = this.hasAgent() && workbench.lifecycle.phase >= EVENTUALLY_PHASE;
    this.subscriptions = [workbench.agents.onDidChangeAgents, workbench.extensions.onDidChangeExtensions].map((event) =>
      event(() => this.advance()),
    );
    this.advance();
    if (this.finished) this.listModels();
  }

  /** Until Copilot has registered, the default agent is VS Code's own, which offers to set it up. */
  hasAgent(kind = "ask") {
    const agent = this.workbench.agents.getDefaultAgent(PANEL, kind);
    return Boolean(agent && !agent.isCore);
  }

  advance() {
    if (!this.hasAgent()) {
      this.finished = false;
      this.activate();
    } else if (!this.finished) {
      this.settling ??= this.settle().then(() => {
        this.settling = undefined;
        this.finished = this.hasAgent();
        this.changed();
      });
    }
    this.changed();
  }

  /** This fails while Copilot is disabled. The chat then stays not ready. */
  activate() {
    return this.workbench.chat.activateDefaultAgent(PANEL).catch(() => {});
  }

  async settle() {
    const { lifecycle, prompts, tools } = this.workbench;
    await this.activate();
    this.listModels();
    await lifecycle.when(EVENTUALLY_PHASE);
    let changed;
    const subscriptions = [tools.onDidChangeTools, prompts.onDidChangeSkills].map((event) => event?.(() => (changed = true)));
    const deadline = Date.now() + LONGEST_SETTLING_MS;
    do {
      changed = false;
      await new Promise((resolve) => setTimeout(resolve, QUIET_MS));
    } while (changed && Date.now() < deadline);
    subscriptions.forEach((subscription) => subscription?.dispose());
  }

  /** Has the providers list their models, if the chat's is not known. The link hears of each that arrives. */
  listModels() {
    const { workbench } = this;
    if (workbench.languageModels.lookupLanguageModel(this.modelId())) return;
    const listed = () => (workbench.listingModels = undefined);
    workbench.listingModels ??= workbench.languageModels.selectLanguageModels({}).then(listed, listed);
  }

  dispose() {
    this.subscriptions.forEach((subscription) => subscription.dispose());
  }
}
