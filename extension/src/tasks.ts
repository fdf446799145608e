// What a button does when it is pressed.

import * as vscode from "vscode";

export type Task = () => PromiseLike<unknown>;

/** A task that runs one of VS Code's commands, or one of ours. */
export function command(id: string, ...args: unknown[]): Task {
  return () => vscode.commands.executeCommand(id, ...args);
}

export const showView = command("chatpipe.chats.focus");
export const showLog = command("chatpipe.showLog");
export const showSettings = command("workbench.action.openSettings", "@ext:chatpipe.chatpipe");
