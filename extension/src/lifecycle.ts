// Starts and restarts the broker, and offers to reopen what the last one had open.

import * as vscode from "vscode";
import { l10n } from "vscode";

import type { App } from "./app";
import { showCard } from "./card";
import { Refused } from "./connection";
import { needsDebugPort, setUpLocalChats } from "./localChats";
import type { StoredChat } from "./protocol";
import { needsNewBroker } from "./settings";
import { showLog, showView } from "./tasks";
import * as ui from "./ui";
import * as words from "./words";

export function superviseBroker(app: App): void {
  const { broker } = app;
  app.own(
    broker.onDidCrash(({ reason, again }) => {
      if (again) {
        const news = l10n.t("chatpipe's broker ended unexpectedly and was started again.");
        app.spawn(() => start(app, news));
      } else {
        app.tell("error", l10n.t("chatpipe's broker keeps ending: {0}", reason), {
          [l10n.t("Try Again")]: () => start(app),
          [l10n.t("Show Log")]: showLog,
        });
      }
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      const switched = change.affectsConfiguration("chatpipe.enabled");
      if (!switched && !needsNewBroker(change)) return;
      if (switched || broker.state.channels.length === 0) {
        app.spawn(() => restart(app));
      } else {
        const message = l10n.t("The new setting takes effect when the broker restarts.");
        app.tell("info", message, { [l10n.t("Restart Broker")]: () => restartBroker(app) });
      }
    }),
  );
  app.spawn(() => (app.settings.enabled ? start(app) : broker.stop()));
}

/** Restarts the broker at the user's request. */
export async function restartBroker(app: App): Promise<void> {
  const agreed =
    app.broker.state.channels.length === 0 ||
    (await ui.confirm(
      l10n.t("Restart the broker?"),
      l10n.t("Open chats close, and credentials that are not pinned stop working."),
      l10n.t("Restart Broker"),
    ));
  if (agreed) await restart(app);
}

async function restart(app: App): Promise<void> {
  await app.broker.stop();
  if (app.settings.enabled) await start(app);
}

/** Starts the broker, and makes the one offer to reopen. Nothing reopens by itself. */
async function start(app: App, news?: string): Promise<void> {
  await app.broker.refresh();
  const { stored } = app.broker;
  const wereOpen = stored.filter(({ wasOpen }) => wasOpen);
  const left = stored.flatMap(({ leftovers }) => leftovers).length;
  const resumable = wereOpen.some(({ leftovers }) =>
    leftovers.some((m) => m.review === "leftover"),
  );
  const chats = words.titles(wereOpen.map(({ chat }) => chat));
  const sentences = [
    news,
    wereOpen.length > 0 && l10n.t("Reopen {0} to notifications?", chats),
    left === 1 && l10n.t("One message was not delivered."),
    left > 1 && l10n.t("{0} messages were not delivered.", left),
  ].filter(Boolean);
  if (sentences.length === 0) return;
  const hasMuchToLose = left > 0 || stored.some(({ pinned }) => pinned);
  const review = { [l10n.t("Review")]: showView };
  const forget = { [l10n.t("Forget")]: () => stopOffering(app, stored) };
  app.tell(news ? "warning" : "info", sentences.join(" "), {
    ...(wereOpen.length > 0 && { [l10n.t("Reopen")]: () => reopen(app, wereOpen, false) }),
    ...(resumable && { [l10n.t("Reopen and Deliver")]: () => reopen(app, wereOpen, true) }),
    ...(stored.length > 0 && (hasMuchToLose ? review : forget)),
    ...(news && stored.length === 0 && { [l10n.t("Show Log")]: showLog }),
  });
}

/** Reopens `chats` with their earlier choices. With `resume`, their leftovers are delivered. */
export async function reopen(app: App, chats: StoredChat[], resume: boolean): Promise<void> {
  const wanted = await stillClosed(app, chats);
  // One chat that fails does not keep the others closed.
  for (const stored of wanted) await app.attempt(() => reopenOne(app, stored, resume));
  const renewed = wanted.filter(({ chat, pinned }) => !pinned && app.broker.channel(chat.id));
  const [first, second] = renewed;
  if (second) {
    const message = l10n.t("The chats have new credentials. Hand them to your senders again.");
    app.tell("info", message, { [l10n.t("Show Chats")]: showView });
  } else if (first) {
    await showCard(app, first.chat);
  }
}

export async function reopenOne(app: App, stored: StoredChat, resume: boolean): Promise<void> {
  const { chat, pinned, callers } = stored;
  try {
    await app.broker.open({ chat: chat.id, pin: pinned, callers, resume });
  } catch (error) {
    if (!(error instanceof Refused && needsDebugPort(error.failure))) throw error;
    await setUpLocalChats(app, chat);
  }
}

async function stopOffering(app: App, chats: StoredChat[]): Promise<void> {
  for (const { chat } of await stillClosed(app, chats)) {
    await app.broker.request("revoke", { chat: chat.id });
  }
  await app.broker.refresh();
}

/** An offer may be old. A chat that was forgotten or reopened since is left as it is. */
async function stillClosed(app: App, offered: StoredChat[]): Promise<StoredChat[]> {
  await app.broker.refresh();
  return app.broker.stored.filter(({ chat }) => offered.some((old) => old.chat.id === chat.id));
}
