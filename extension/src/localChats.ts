// The debug port that Local chats need: consent, the restart, and switching it off again.
//
// `chatpipe debug-port` edits argv.json. Nothing here runs for a chat in the agent host.

import * as vscode from "vscode";
import { l10n } from "vscode";

import type { App } from "./app";
import type { ChatInfo, Failure } from "./protocol";
import { restartVsCode } from "./restart";
import { command } from "./tasks";
import * as ui from "./ui";
import * as words from "./words";

/** The chat that the user was opening when VS Code had to restart. */
const INTERRUPTED = "interruptedChat";

interface Report {
  port: number | null;
  changed: boolean;
  listening: boolean;
}

export function needsDebugPort({ kind }: Failure): boolean {
  return kind === "debugPortOff" || kind === "restartNeeded";
}

/** Switches the port on if the user agrees, and offers the restart that opens it. */
export async function setUpLocalChats(app: App, chat?: ChatInfo): Promise<void> {
  const argvJson = await app.settings.argvJson();
  if (argvJson === undefined) {
    const message = l10n.t(
      "Local chats run in the window, which chatpipe cannot reach from a remote machine. Use an agent chat, or open the folder locally.",
    );
    app.tell("warning", message, { [l10n.t("Choose a Chat")]: command("chatpipe.open") });
    return;
  }
  if ((await debugPort(app, "status", argvJson)).port === null) {
    const agreed = await ui.confirm(
      l10n.t("Turn on VS Code's debug port for Local chats?"),
      l10n.t(
        "While the port is open, any program on this machine, under any account, can control VS Code: read your files and run commands as you. Agent chats do not need it.\n\nchatpipe adds one line to {0}. “chatpipe: Turn Off the Debug Port” removes it.",
        argvJson,
      ),
      l10n.t("Turn On"),
    );
    if (!agreed) return;
    await debugPort(app, "on", argvJson);
  }
  await app.context.workspaceState.update(INTERRUPTED, chat);
  offerRestart(app, l10n.t("The debug port opens when VS Code restarts."));
}

export async function turnOffDebugPort(app: App): Promise<void> {
  const argvJson = await app.settings.argvJson();
  const report = argvJson === undefined ? undefined : await debugPort(app, "off", argvJson);
  await app.context.workspaceState.update(INTERRUPTED, undefined);
  if (report?.listening) {
    offerRestart(app, l10n.t("The debug port stays open until VS Code restarts."));
  } else {
    app.tell("info", l10n.t("The debug port is off."));
  }
}

/** Notes whether the port is on, and picks up where the user was before the restart. */
export async function resumeLocalChats(app: App, open: (chat: ChatInfo) => Promise<void>) {
  const argvJson = await app.settings.argvJson();
  if (argvJson === undefined) return;
  const { listening } = await debugPort(app, "status", argvJson);
  const chat = app.context.workspaceState.get<ChatInfo>(INTERRUPTED);
  if (!chat || !listening) return;
  await app.context.workspaceState.update(INTERRUPTED, undefined);
  const message = l10n.t("“{0}” can now be opened to notifications.", words.title(chat));
  app.tell("info", message, { [l10n.t("Continue")]: () => open(chat) });
}

function offerRestart(app: App, message: string): void {
  app.tell("warning", `${message} ${l10n.t("Reloading the window is not enough.")}`, {
    [l10n.t("Restart VS Code")]: () => restartVsCode(app),
  });
}

async function debugPort(app: App, action: "on" | "off" | "status", file: string): Promise<Report> {
  const output = await app.settings.runCommand([
    "debug-port",
    action,
    "--argv-json",
    file,
    "--json",
  ]);
  const report = JSON.parse(output) as Report;
  await vscode.commands.executeCommand("setContext", "chatpipe.debugPortOn", report.port !== null);
  return report;
}
