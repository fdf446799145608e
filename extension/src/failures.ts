// Gives every way of failing a message in the user's language and something to do about it.

import { l10n } from "vscode";

import type { App } from "./app";
import { Disabled, NotStarted } from "./broker";
import { Ended, Refused } from "./connection";
import { clip } from "./inert";
import type { Failure, FailureKind } from "./protocol";
import { command, showLog, showSettings, type Task } from "./tasks";
import type { Buttons } from "./ui";

/** Tells the user why `retry` failed. */
export function report(app: App, error: unknown, retry: Task): void {
  const again = { [l10n.t("Try Again")]: retry };
  const log = { [l10n.t("Show Log")]: showLog };
  const reason = error instanceof Error ? error.message : String(error);
  if (error instanceof Disabled) {
    const enable = { [l10n.t("Enable")]: command("chatpipe.enable") };
    app.tell("info", l10n.t("chatpipe is disabled."), enable);
    return;
  }
  app.log.error(reason);
  // Either the user stopped the broker, or its crash has a message of its own.
  if (error instanceof Ended) return;
  if (error instanceof Refused) {
    app.tell("error", describe(error.failure), remedies(error.failure.kind, retry));
  } else if (error instanceof NotStarted) {
    const buttons = { ...again, [l10n.t("Open Settings")]: showSettings, ...log };
    app.tell("error", l10n.t("chatpipe could not start its broker: {0}", reason), buttons);
  } else {
    app.tell("error", l10n.t("That did not work: {0}", reason), { ...again, ...log });
  }
}

/** What went wrong, in a sentence of ours. */
export function headline(kind: FailureKind): string {
  const words: Record<FailureKind, string> = {
    unreachable: l10n.t("chatpipe cannot reach the chats in VS Code."),
    unsupportedHost: l10n.t("chatpipe does not work with this version of VS Code."),
    debugPortOff: l10n.t("Local chats need VS Code's debug port."),
    restartNeeded: l10n.t("Local chats can be reached once VS Code has restarted."),
    unknownChat: l10n.t("The chat no longer exists."),
    notOpenable: l10n.t("This chat cannot take notifications."),
    chatTaken: l10n.t("Another window or terminal has this chat open."),
    nameTaken: l10n.t("Another pipe has this name."),
    notOpen: l10n.t("The chat is not open to notifications."),
    invalidInput: l10n.t("chatpipe cannot use that."),
    store: l10n.t("chatpipe cannot use its message store."),
    system: l10n.t("The operating system refused."),
  };
  return words[kind];
}

/** For these the broker's hint names flags and commands. Here a button takes its place. */
const BUTTON_IS_HINT: readonly FailureKind[] = [
  "debugPortOff",
  "restartNeeded",
  "unknownChat",
  "notOpen",
];

/** The headline, then the particulars, which the broker gives in English. */
export function describe({ kind, message, hint }: Failure): string {
  const details = `${clip(message, 300)}. ${BUTTON_IS_HINT.includes(kind) ? "" : clip(hint, 300)}`;
  return l10n.t("{0} Details: {1}", headline(kind), details.trim());
}

/** The buttons that go with a failure. The first is the likeliest remedy. */
export function remedies(kind: FailureKind, retry: Task): Buttons<Task> {
  const again = { [l10n.t("Try Again")]: retry };
  const log = { [l10n.t("Show Log")]: showLog };
  const settings = { [l10n.t("Open Settings")]: showSettings };
  const choose = { [l10n.t("Choose a Chat")]: command("chatpipe.open") };
  const buttons: Record<FailureKind, Buttons<Task>> = {
    unreachable: { ...again, ...settings },
    unsupportedHost: {
      [l10n.t("Check for Updates")]: command("workbench.extensions.action.checkForUpdates"),
      ...log,
    },
    debugPortOff: { [l10n.t("Set Up")]: command("chatpipe.setUpLocalChats") },
    restartNeeded: { [l10n.t("Restart VS Code")]: command("chatpipe.restartVsCode") },
    unknownChat: choose,
    notOpenable: choose,
    chatTaken: { ...again, ...choose },
    nameTaken: again,
    notOpen: choose,
    invalidInput: { ...again, ...settings },
    store: { ...again, ...settings },
    system: { ...again, ...log },
  };
  return buttons[kind];
}
