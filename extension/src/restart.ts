// Quits VS Code and has `chatpipe restart` start it again. It never quits unless that helper runs.

import * as path from "node:path";
import * as vscode from "vscode";
import { l10n } from "vscode";

import type { App } from "./app";
import { isDesktop } from "./settings";

export async function restartVsCode(app: App): Promise<void> {
  try {
    const mainProcess = process.env["VSCODE_PID"];
    if (!isDesktop || !mainProcess) throw new Error("this is not a desktop window");
    await app.settings.runCommand(["restart", "--after", mainProcess, "--", ...commandLine(app)]);
  } catch (error) {
    app.log.error(`The restart helper did not start: ${String(error)}`);
    const message = l10n.t(
      "chatpipe cannot restart VS Code for you. Save your work, quit VS Code so that every window closes, and start it again.",
    );
    app.tell("warning", message);
    return;
  }
  await vscode.commands.executeCommand("workbench.action.quit");
}

/** What starts this same VS Code, with the same data and extensions. */
function commandLine({ context, settings }: App): string[] {
  const { userDataDir } = settings;
  const args = userDataDir ? ["--user-data-dir", userDataDir] : [];
  if (context.extensionMode === vscode.ExtensionMode.Production) {
    args.push("--extensions-dir", path.dirname(context.extensionPath));
  }
  if (process.platform === "darwin") {
    // Extensions run in a helper app, so the bundle is found from `Contents/Resources/app`.
    const bundle = path.resolve(vscode.env.appRoot, "../../..");
    return ["/usr/bin/open", "-n", "-a", bundle, "--args", ...args];
  }
  // An AppImage's own files are unmounted when it exits.
  return [process.env["APPIMAGE"] ?? process.execPath, ...args];
}
