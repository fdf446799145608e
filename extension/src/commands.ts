// Binds each command in package.json to what it does.

import * as vscode from "vscode";

import * as actions from "./actions";
import type { App } from "./app";
import { Audit } from "./audit";
import { newTerminal, sendTest, showCard } from "./card";
import { Documents } from "./documents";
import { describe, remedies } from "./failures";
import { reopen, restartBroker } from "./lifecycle";
import { setUpLocalChats, turnOffDebugPort } from "./localChats";
import type { Node, NodeOf } from "./nodes";
import { chooseAndOpen } from "./open";
import { answer, askAgain } from "./prompts";
import type { ChatInfo } from "./protocol";
import { restartVsCode } from "./restart";

/** Gets the row that the command was run on, if any. */
type Handler = (node?: Node) => unknown;

export function registerCommands(app: App): void {
  for (const [name, handler] of Object.entries(handlers(app))) {
    const run = (node?: Node) => app.attempt(() => Promise.resolve(handler(node)));
    app.own(vscode.commands.registerCommand(`chatpipe.${name}`, run));
  }
}

function handlers(app: App): Record<string, Handler> {
  const { broker, settings } = app;
  const documents = new Documents(app);
  const audit = new Audit(app, documents);

  const onChat =
    (act: (app: App, chat: ChatInfo, node?: Node) => Promise<unknown>): Handler =>
    async (node) => {
      const chat = node?.chat ?? (await actions.chooseOpenChat(app));
      if (chat) await act(app, chat, node);
    };
  const pause = (paused: boolean) =>
    onChat((_, chat) => broker.request("pause", { chat: chat.id, paused }));
  const pin = (pinned: boolean) =>
    onChat((_, chat) => broker.request("pin", { chat: chat.id, pinned }));

  return {
    open: () => chooseAndOpen(app),
    showCredential: onChat(showCard),
    newTerminal: onChat(newTerminal),
    sendTest: onChat(sendTest),
    rename: onChat(actions.rename),
    rotate: onChat(actions.rotate),
    revoke: onChat(actions.revoke),
    pause: pause(true),
    resume: pause(false),
    pin: pin(true),
    unpin: pin(false),
    reopen: on(["stored"], ({ stored }) => reopen(app, [stored], false)),
    forget: on(["stored"], (node) => actions.forget(app, node)),

    deliverNow: onChat(actions.deliverNow),
    discard: on(["shelf", "message"], (node) => actions.discard(app, node)),
    view: on(["message"], async ({ chat, message }) => {
      const text = await broker.request("view", { chat: chat.id, message: message.key });
      await documents.show(`${vscode.l10n.t("Notification")}.txt`, text);
    }),

    answer: (node) => askAgain(app, node?.kind === "prompt" ? node : undefined),
    allow: on(["prompt"], (node) => answer(app, node, "allow")),
    refuse: on(["prompt"], (node) => answer(app, node, "notNow")),
    withdraw: on(["client"], ({ chat, client }) =>
      broker.request("withdraw", { chat: chat.id, client: client.name }),
    ),
    explain: on(["problem"], ({ failure }) => {
      const buttons = remedies(failure.kind, () => broker.refresh());
      app.tell("error", describe(failure), buttons);
    }),

    pauseAll: () => broker.request("pause", { paused: true }),
    resumeAll: () => broker.request("pause", { paused: false }),
    enable: () => settings.setEnabled(true),
    disable: () => settings.setEnabled(false),
    restartBroker: () => restartBroker(app),

    showAudit: () => {
      audit.show();
    },
    searchAudit: () => audit.search(),
    showHistory: on(["message"], ({ message }) => audit.search(message.id)),
    showLog: () => {
      app.log.show();
    },

    setUpLocalChats: () => setUpLocalChats(app),
    turnOffDebugPort: () => turnOffDebugPort(app),
    restartVsCode: () => restartVsCode(app),
  };
}

/** A command that only some rows offer. */
function on<K extends Node["kind"]>(kinds: K[], act: (node: NodeOf<K>) => unknown): Handler {
  return (node) => kinds.some((kind) => kind === node?.kind) && act(node as NodeOf<K>);
}
