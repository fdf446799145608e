// Turns the settings and this window's whereabouts into the broker's command line.
//
// Every setting has machine or application scope, so VS Code never reads one from a workspace.

import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { l10n } from "vscode";

import type { Launch } from "./connection";
import type { Limits } from "./protocol";

/** The settings that the broker reads only when it starts. */
const LAUNCH_SETTINGS = [
  "brokerPath",
  "stateDir",
  "userDataDir",
  "agentHost",
  "debugPort",
  "argvJson",
] as const;

const LIMITS = [
  "wakeBudget",
  "maxTextBytes",
  "maxHeld",
  "ratePerSecond",
  "burst",
] as const satisfies (keyof Limits)[];

/** Whether the extension runs on the machine that draws the window. */
export const isDesktop =
  vscode.env.uiKind === vscode.UIKind.Desktop && vscode.env.remoteName === undefined;

export class Settings {
  constructor(private readonly context: vscode.ExtensionContext) {}

  get enabled(): boolean {
    return section().get("enabled", true);
  }

  async setEnabled(enabled: boolean): Promise<void> {
    const value = enabled ? undefined : false;
    await section().update("enabled", value, vscode.ConfigurationTarget.Global);
  }

  /** The `chatpipe` binary: the one in the settings, or else the bundled one. */
  get program(): string {
    const bundled = path.join("bin", process.platform === "win32" ? "chatpipe.exe" : "chatpipe");
    return absolutePath("brokerPath") ?? this.context.asAbsolutePath(bundled);
  }

  /** This VS Code's user data folder. A server keeps its agent host's address somewhere else. */
  get userDataDir(): string | undefined {
    // The storage folder is `<user data>/User/globalStorage/<extension>` in every profile.
    const own = path.resolve(this.context.globalStorageUri.fsPath, "../../..");
    return absolutePath("userDataDir") ?? (isDesktop ? own : undefined);
  }

  /** The limits that the user changed. The broker knows the rest. */
  get limits(): Limits {
    const changed = LIMITS.map((name) => [name, section().inspect(`limits.${name}`)?.globalValue]);
    return Object.fromEntries(changed) as Limits;
  }

  /** The `argv.json` that this VS Code reads when it starts, if it reads one on this machine. */
  async argvJson(): Promise<string | undefined> {
    const named = absolutePath("argvJson");
    if (named !== undefined || !isDesktop) return named;
    const portable = process.env["VSCODE_PORTABLE"];
    if (portable) return path.join(portable, "argv.json");
    const product = await readFile(path.join(vscode.env.appRoot, "product.json"), "utf8");
    const { dataFolderName } = JSON.parse(product) as { dataFolderName: string };
    return path.join(homedir(), dataFolderName, "argv.json");
  }

  async launch(): Promise<Launch> {
    const flags = {
      "--user-data-dir": this.userDataDir,
      "--argv-json": await this.argvJson(),
      "--state-dir": absolutePath("stateDir"),
      "--cdp-port": section().get<number | null>("debugPort")?.toString(),
    };
    const args = Object.entries(flags).flatMap(([flag, value]) => (value ? [flag, value] : []));
    const env = { ...process.env };
    // The address may hold VS Code's connection token, and other users can read a command line.
    const agentHost = section().get("agentHost", "").trim();
    if (agentHost) env["CHATPIPE_AGENT_HOST"] = agentHost;
    return { program: this.program, args: ["broker", ...args], env };
  }

  /** Runs `chatpipe` with `args` to its end, and returns what it printed. */
  runCommand(args: readonly string[]): Promise<string> {
    return new Promise((resolve, reject) => {
      const options = { cwd: homedir(), windowsHide: true };
      execFile(this.program, args, options, (error, stdout, stderr) => {
        if (error) reject(new Error(stderr.trim().replace(/^chatpipe: /, "") || error.message));
        else resolve(stdout);
      });
    });
  }
}

/** Whether `change` takes effect only in a new broker. */
export function needsNewBroker(change: vscode.ConfigurationChangeEvent): boolean {
  return LAUNCH_SETTINGS.some((name) => change.affectsConfiguration(`chatpipe.${name}`));
}

/** The paths of this window's folders. To the broker, none means the chats that have no folder. */
export function folders(): string[] {
  const uris = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri);
  return uris.filter(({ scheme }) => scheme === "file").map(({ fsPath }) => fsPath);
}

function section(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("chatpipe");
}

// A relative path would let the folder that happens to be current choose the program.
function absolutePath(name: (typeof LAUNCH_SETTINGS)[number]): string | undefined {
  // Explorer's "Copy as path" adds the quotes.
  const typed = section().get(name, "").trim();
  const value = typed.replace(/^"(.*)"$/, "$1").replace(/^~(?=[/\\])/, () => homedir());
  if (value && !path.isAbsolute(value)) {
    throw new Error(l10n.t("The setting {0} must be an absolute path.", `chatpipe.${name}`));
  }
  return value || undefined;
}
