// Gives a chat one machine-signed turn, and finds out what became of it.
//
// VS Code's own queue is never used. Adding to it restarts a queue that the user stopped, Stop
// empties it, and some versions merge what waits there with the user's steer.

/* global keptInWindow, nextTask, turnOptions, PANEL */
/* exported handOver, trace, withdraw */

/** The parts of a response that only the model's answer produces. */
const ANSWER_PARTS = new Set([
  "markdownContent",
  "notebookEditGroup",
  "textEditGroup",
  "thinking",
  "toolInvocation",
  "toolInvocationSerialized",
]);
const CHANGED = { kind: "notSent", reason: "the chat was no longer free" };

/** Starts `turn` in the state that the link last reported. The record outlives the link, for `trace`. */
function handOver(link, turn) {
  const { handOvers } = keptInWindow();
  const record = { heading: turn.heading, withdrawn: Promise.withResolvers() };
  record.outcome = turn.steering ? steer(link, turn, record.withdrawn.promise) : send(link, turn);
  handOvers.set(link.resource.path, record);
  return record.outcome;
}

/** The outcome of the turn whose second line starts with `heading`. */
function trace(link, heading) {
  const record = keptInWindow().handOvers.get(link.resource.path);
  if (record?.heading === heading) return record.outcome;
  const request = link.model.getRequests().find(({ message }) => message.text.split("\n", 2)[1]?.startsWith(heading));
  return request?.response ? takenUp(request.response) : { kind: "uncertain", reason: "the chat has no trace of the turn" };
}

/** Calls off a steer that is still waiting. */
function withdraw(link, heading) {
  const record = keptInWindow().handOvers.get(link.resource.path);
  if (record?.heading === heading) record.withdrawn.resolve(true);
}

/** Steers as VS Code does: asks the agent to end its turn at the next step, and sends straight after. */
async function steer(link, turn, withdrawn) {
  const { chat } = link.workbench;
  const terms = ({ standing, userQueue, autoApprove, userTurns, rollbacks, folders }) =>
    JSON.stringify([standing, userQueue, autoApprove, userTurns, rollbacks, folders]);
  const agreed = terms(link.report.state);
  chat.setYieldRequested(link.resource);
  while (!(await Promise.race([link.changed.promise, withdrawn])) && !link.closed) {
    const { state } = link.refresh();
    if (terms(state) !== agreed) break;
    if (state.activity === "free") return send(link, turn);
    if (state.activity !== "busy" && state.activity !== "needsInput") break;
  }
  // This takes the request to yield back, unless a steer of the user's needs it.
  chat.removePendingRequest(link.resource, turn.heading);
  return { kind: "notSent", reason: "the running turn could not be joined" };
}

async function send(link, turn) {
  const { workbench, model, resource } = link;
  const judged = link.report.state;
  let settings, result;
  let parsed = false;
  try {
    settings = turnOptions(link);
    const options = { ...settings.options, noCommandDetection: true, isSystemInitiated: true, systemInitiatedLabel: turn.row };
    // VS Code may wait for other things before it parses, but starts the turn straight after.
    const parse = () => {
      if (link.closed) throw CHANGED;
      leaveCheckpoint(link);
      const { state } = link.refresh();
      const free = state.activity === "free" || state.activity === judged.activity;
      if (!free || state.userQueue || state.standing !== "active" || state.autoApprove > judged.autoApprove) throw CHANGED;
      const plain = model.getParsedRequestFromString(turn.text);
      if (turn.attachments) addAttachments(link, turn.attachments, options);
      parsed = true;
      return plain;
    };
    result = await withParser(workbench.chat, turn.text, parse).sendRequest(resource, turn.text, options);
  } catch (error) {
    settings?.dispose();
    if (error === CHANGED) return CHANGED;
    return { kind: parsed ? "uncertain" : "refused", reason: `VS Code failed to start the turn: ${error.message}` };
  }
  if (result.kind !== "sent") {
    settings.dispose();
    await nextTask();
    const changed = !link.closed && link.refresh().state.activity !== judged.activity;
    return changed ? CHANGED : { kind: "refused", reason: `VS Code rejected the turn: ${result.reason}` };
  }
  result.data.responseCompletePromise.finally(settings.dispose);
  const response = await result.data.responseCreatedPromise;
  if (!parsed || !response.request.isSystemInitiated) {
    // The agent is called only after further waits, so it has not seen this yet.
    await workbench.chat.removeRequest(resource, response.requestId);
    return { kind: "refused", reason: "VS Code would not take the turn as a plain notification" };
  }
  return takenUp(response);
}

/**
 * A view of the chat service that takes `parse()` for the parse of `text`. VS Code's own parser
 * would find tools, participants and the references of the user's draft in it.
 */
function withParser(chat, text, parse) {
  const parseChatRequest = (resource, request, ...rest) =>
    request === text ? parse() : chat.parseChatRequest(resource, request, ...rest);
  return new Proxy(chat, { get: (_, key) => (key === "parseChatRequest" ? parseChatRequest : chat[key]) });
}

/** Ends a rollback whose undone turns VS Code has just dropped, as sending from the view does. */
function leaveCheckpoint({ model }) {
  if (model.checkpoint && !model.getRequests().includes(model.checkpoint)) model.setCheckpoint(undefined);
}

/**
 * Copilot leaves out the attachments of a machine-signed turn, but not those of earlier turns. So
 * they go in a finished, machine-signed turn of their own, which costs no model request.
 */
function addAttachments({ workbench, model }, { text, row, items }, options) {
  const variables = items.map((item, index) => variableFor(workbench, item, index));
  const agent = workbench.agents.getDefaultAgent(PANEL, options.modeInfo.kind);
  const head = [model.getParsedRequestFromString(text), { variables }, 0, options.modeInfo, agent];
  const unused = (count) => Array(count).fill(undefined);
  const request = model.addRequest(...head, ...unused(3), variables, ...unused(4), true, row);
  if (!request.isSystemInitiated) {
    model.removeRequest(request.id);
    throw new Error("attachments cannot be machine-signed");
  }
  model.setResponse(request, {});
  request.response.complete();
  // Instructions that apply to an attached file are chosen by the turn's own context.
  options.attachedContext = variables.filter(({ kind }) => kind !== "image");
}

function variableFor(workbench, { kind, path, mimeType, data }, index) {
  if (kind === "image") {
    const value = Uint8Array.fromBase64(data);
    return { kind, id: `chatpipe-image-${index}`, name: `image ${index + 1}`, value, mimeType };
  }
  const { scheme, authority } = workbench.workspace.getWorkspace().folders[0].uri;
  const file = workbench.Uri.file(path);
  const value = scheme === "file" ? file : file.with({ scheme, authority });
  return { kind, id: value.toString(), name: value.path.split("/").at(-1), value };
}

/** Waits until the model has begun to answer, or the turn has ended. */
function takenUp(response) {
  const verdict = () => {
    if (response.usage || response.entireResponse.value.some(({ kind }) => ANSWER_PARTS.has(kind))) return { kind: "delivered" };
    if (response.isCanceled) return { kind: "uncertain", reason: "the turn was stopped before the model answered" };
    if (!response.isComplete) return undefined;
    if (response.result?.errorDetails) return { kind: "uncertain", reason: "the turn failed before the model answered" };
    const answered = response.result?.metadata?.toolCallRounds?.length > 0;
    return answered ? { kind: "delivered" } : { kind: "uncertain", reason: "the turn ended with no answer from the model" };
  };
  return new Promise((resolve) => {
    const check = () => {
      const outcome = verdict();
      if (!outcome) return;
      subscription.dispose();
      resolve(outcome);
    };
    const subscription = response.onDidChange(check);
    check();
  });
}
