// What every part of the extension shares.

import * as vscode from "vscode";

import { Broker } from "./broker";
import { report } from "./failures";
import { Settings } from "./settings";
import type { Task } from "./tasks";
import * as ui from "./ui";

export class App {
  readonly log = vscode.window.createOutputChannel("chatpipe", { log: true });
  readonly settings: Settings;
  readonly broker: Broker;

  constructor(readonly context: vscode.ExtensionContext) {
    this.settings = new Settings(context);
    this.broker = new Broker(this.settings, context.workspaceState, this.log);
    this.own(this.log);
  }

  /** Disposes of `things` when the extension stops. */
  own(...things: { dispose(): unknown }[]): void {
    this.context.subscriptions.push(...things);
  }

  /** Runs `task`. If it fails, the user is told what to do and may try it again. */
  async attempt(task: Task): Promise<void> {
    try {
      await task();
    } catch (error) {
      report(this, error, task);
    }
  }

  /** Runs `task` as `attempt` does, without waiting for it. */
  spawn(task: Task): void {
    void this.attempt(task);
  }

  /** Shows a toast without waiting for it, and runs the task of the button pressed. */
  tell(severity: ui.Severity, message: string, buttons: ui.Buttons<Task> = {}): void {
    void ui.toast(severity, message, buttons).then((task) => task && this.attempt(task));
  }
}
