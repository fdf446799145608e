// Works out the agent, model, tools and instructions that the user's own next turn would have.
//
// A chat that is shown has them in its view's pickers. For any other they are rebuilt from what
// the chat has stored, with the code that a view would use.

/* global keptInWindow, PANEL */
/* exported isReady, turnOptions */

/** Whether a turn started now would reach the user's agent and model. */
function isReady(link, widget, watch) {
  const { workbench, model, startup } = link;
  const { mode, modelId } = choices(link, widget, watch);
  const blocked = watch(model.isInputBlocked) || watch(workbench.chat.managedPolicy);
  if (blocked || !startup.finished || link.shuttingDown || !mode || !modelId) return false;
  const knowsTools = widget || toolSelectionClass(workbench);
  return Boolean(startup.hasAgent(kindOf(workbench, mode)) && knowsTools && workbench.languageModels.lookupLanguageModel(modelId));
}

/** The options for `sendRequest`, and what to dispose of when the turn has ended. */
function turnOptions(link) {
  const widget = link.workbench.widgets.getWidgetBySessionResource(link.resource);
  const chosen = choices(link, widget, (observable) => observable?.get());
  const { tools, ...options } = widget ? shownOptions(widget) : storedOptions(link, chosen);
  const modeKind = options.modeInfo.kind;
  const routing = { enabledTools: options.userSelectedTools.get(), enabledSubAgents: chosen.mode.agents?.get() };
  return {
    options: { ...options, location: PANEL, instructionContext: { modeKind, ...(modeKind === "agent" && routing) } },
    dispose: () => tools?.dispose(),
  };
}

function choices({ model, modes }, widget, watch) {
  const stored = watch(model.inputModel.state);
  const modelId = stored?.selectedModel?.identifier;
  if (!widget) return { mode: stored && modes.findModeById(stored.mode.id), modelId, stored };
  // After a reload the pickers show defaults until the chat's own agent and model have registered.
  const shown = { mode: watch(widget.input.currentModeObs), modelId: widget.input.currentLanguageModel };
  const restoring = stored && (stored.mode.id !== shown.mode.id || (modelId && modelId !== shown.modelId));
  return restoring ? {} : shown;
}

function shownOptions(widget) {
  return {
    userSelectedModelId: widget.input.currentLanguageModel,
    ...widget.getSelectedModelRequestOptions?.(),
    ...widget.getModeRequestOptions(),
  };
}

function storedOptions({ workbench, model }, { mode, modelId, stored }) {
  const constant = (value) => model.lastRequestObs.map(() => value);
  const languageModel = { identifier: modelId, metadata: workbench.languageModels.lookupLanguageModel(modelId) };
  const tools = workbench.container.createInstance(toolSelectionClass(workbench), constant(mode), constant(languageModel));
  const instructions = mode.modeInstructions?.get();
  const kind = kindOf(workbench, mode);
  const modeInfo = {
    kind,
    isBuiltin: mode.isBuiltin,
    telemetryModeId: mode.isBuiltin ? kind : "custom",
    permissionLevel: stored.permissionLevel ?? "default",
    modeInstructions: instructions && {
      ...instructions,
      uri: mode.uri?.get(),
      name: mode.name.get(),
      toolReferences: workbench.tools.toToolReferences(instructions.toolReferences),
      allowedSubagents: mode.agents?.get(),
      isBuiltin: mode.isBuiltin,
    },
  };
  // A view can switch tools off for one chat without storing that. The user's last turn shows it.
  const last = model.getRequests().findLast((request) => !request.isSystemInitiated);
  const sameAgent = last?.modeInfo?.kind === kind && last.modeInfo.modeInstructions?.name === modeInfo.modeInstructions?.name;
  const off = Object.entries((sameAgent && last.userSelectedTools) || {}).filter(([, enabled]) => !enabled);
  return {
    tools,
    modeInfo,
    userSelectedModelId: modelId,
    userSelectedModelConfiguration: stored.modelConfiguration,
    userSelectedTools: tools.userSelectedTools.map((selected) => ({ ...selected, ...Object.fromEntries(off) })),
  };
}

/** With agent mode switched off, VS Code runs agents in edit mode. */
function kindOf({ agents }, mode) {
  return mode.kind === "agent" && !agents.hasToolsAgent ? "edit" : mode.kind;
}

/** VS Code's class that turns an agent, a model and the tool picker's choices into a turn's tools. */
function toolSelectionClass({ widgets }) {
  return (keptInWindow().ToolSelection ??= widgets.getAllWidgets()[0]?.input.selectedToolsModel.constructor);
}
