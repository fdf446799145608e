// The entry point. The extension starts the broker and draws what it says; it decides nothing.

import type * as vscode from "vscode";

import { raiseAlerts } from "./alerts";
import { App } from "./app";
import { registerCommands } from "./commands";
import { superviseBroker } from "./lifecycle";
import { resumeLocalChats } from "./localChats";
import { openChat } from "./open";
import { announcePrompts } from "./prompts";
import { showStatus } from "./status";
import { showTree } from "./tree";

let running: App | undefined;

/** Returns without waiting for the broker. */
export function activate(context: vscode.ExtensionContext): void {
  const app = (running = new App(context));
  registerCommands(app);
  showTree(app);
  showStatus(app);
  announcePrompts(app);
  raiseAlerts(app);
  superviseBroker(app);
  // The user has asked for nothing yet, so an unreadable argv.json is only logged.
  resumeLocalChats(app, (chat) => openChat(app, chat)).catch((error: unknown) => {
    app.log.warn(String(error));
  });
}

export async function deactivate(): Promise<void> {
  await running?.broker.dispose();
}
