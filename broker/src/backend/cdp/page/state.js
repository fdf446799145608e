// Reads what a chat is doing, in the terms of the broker's `ChatState`.

/* global isReady */
/* exported chatState, isRolledBack */

/** Settings that approve every tool, or the tools that they name. */
const APPROVING_SETTINGS = ["chat.tools.global.autoApprove", "chat.tools.autoApprove"];
const TERMINAL_RULES_SETTING = "chat.tools.terminal.autoApprove";

/** `watch` reads an observable and has the link refresh when it changes. Nothing here grows with history. */
function chatState(link, watch) {
  const { workbench, model, resource } = link;
  const widget = workbench.widgets.getWidgetBySessionResource(resource);
  const activity = activityOf(link, widget, watch);
  const userQueue = model.getPendingRequests().length > 0;
  return {
    title: model.title.toWellFormed(),
    activity,
    standing: link.deleted ? "deleted" : workbench.isArchived(resource) ? "archived" : "active",
    userQueue,
    steeringRoom: activity === "busy" && !userQueue,
    autoApprove: approvesByItself(link, widget, watch),
    userTurns: link.userTurns,
    rollbacks: link.rollbacks,
    folders: workbench.folders(),
  };
}

function activityOf(link, widget, watch) {
  const { model } = link;
  const last = watch(model.lastRequestObs);
  // `requestInProgress` is false during a tool approval, so it cannot tell whether a turn runs.
  const [needsInput, running] = [watch(model.requestNeedsInput), watch(model.hasActiveRequest)];
  // Starting or ending an edit of an earlier request shows only in these.
  watch(last?.shouldBeBlocked);
  if (needsInput || widget?.viewModel?.editing) return "needsInput";
  if (running) return "busy";
  if (!isReady(link, widget, watch)) return "notReady";
  const { response } = model.getRequests().findLast((request) => !request.shouldBeRemovedOnSend) ?? {};
  // A checkpoint with nothing undone yet is a rollback that waits for the user to confirm it.
  if (response?.isCanceled || (model.checkpoint && !isRolledBack(model))) return "stopped";
  return response?.result?.errorDetails ? "failed" : "free";
}

/** Whether the chat's last turn has been undone, and can still be redone. */
function isRolledBack(model) {
  return Boolean(model.lastRequest?.shouldBeRemovedOnSend);
}

function approvesByItself({ workbench, model, resource }, widget, watch) {
  const { configuration, terminals, widgets } = workbench;
  // For a chat that is not shown, VS Code also obeys the level of the view that last had focus.
  const input = (widget ?? widgets.lastFocusedWidget)?.input;
  watch(input?._currentPermissionLevel);
  const levels = [watch(model.inputModel.state)?.permissionLevel, input?.currentModeInfo.permissionLevel];
  return (
    levels.some((level) => (level ?? "default") !== "default") ||
    APPROVING_SETTINGS.some((key) => approvesTools(configuration, key)) ||
    approvesEveryCommand(configuration.getValue(TERMINAL_RULES_SETTING)) ||
    Boolean(terminals.hasChatSessionAutoApproval?.(resource))
  );
}

/** VS Code picks a different layer of this setting for each tool, so any layer counts. */
function approvesTools(configuration, key) {
  const { value, applicationValue, userLocalValue, userRemoteValue } = configuration.inspect(key);
  const approves = (layer) => layer === true || Object.values(layer ?? {}).includes(true);
  return [value, applicationValue, userLocalValue, userRemoteValue].some(approves);
}

/** Whether a rule, such as the pattern that matches anything, approves a command that nobody has heard of. */
function approvesEveryCommand(rules) {
  return Object.entries(rules ?? {}).some(([rule, verdict]) => {
    if (verdict !== true && verdict?.approve !== true) return false;
    const [, pattern, flags] = /^\/(.+)\/([a-z]*)$/.exec(rule) ?? [];
    try {
      return pattern !== undefined && new RegExp(pattern, flags).test("xqzjvkw");
    } catch {
      return false;
    }
  });
}
