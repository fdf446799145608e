// Starts a VS Code that has the packaged extension, and plays the programs outside it.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import path from "node:path";
import { afterEach, beforeEach } from "node:test";

import { Child, ROOT, until, useWorld, write } from "../harness/index.mjs";
import { family, proc } from "../harness/process.mjs";
import { Workbench } from "./workbench.mjs";

const VSIX = process.env.CHATPIPE_VSIX ?? path.join(ROOT, "target/chatpipe.vsix");

/** The options for `VsCode.start`. A server publishes neither address, so the settings name them. */
export function withExtension({ prepare, ...options } = {}) {
  return {
    ...options,
    vsix: [VSIX],
    settings: {
      "terminal.integrated.gpuAcceleration": "off",
      "remote.autoForwardPorts": false,
      // A view that takes the focus late must not close the palette under a test.
      "workbench.quickOpen.closeOnFocusLost": false,
      ...options.settings,
    },
    prepare(vscode) {
      configure(vscode);
      if (options.locale) addEmptyLanguagePack(vscode, options.locale);
      prepare?.(vscode);
    },
  };
}

/** Writes the machine settings: those that reach this VS Code's chats, then `more`. */
export function configure(vscode, more = {}) {
  write(path.join(vscode.userDataDir, "Machine/settings.json"), {
    "chatpipe.userDataDir": vscode.userDataDir,
    "chatpipe.stateDir": path.join(vscode.home, "chatpipe-state"),
    ...(vscode.agentHostSocket
      ? { "chatpipe.agentHost": vscode.agentHostSocket }
      : { "chatpipe.debugPort": vscode.cdpPort }),
    ...more,
  });
}

/** VS Code changes language only if it has a pack. With this one, its own words stay English. */
function addEmptyLanguagePack(vscode, locale) {
  const words = write(path.join(vscode.scratch, "no-words.json"), { contents: {} });
  const extensions = [{ extensionIdentifier: { id: "e2e.empty-pack" }, version: "1.0.0" }];
  const pack = { hash: "empty", extensions, translations: { vscode: words }, label: locale };
  write(path.join(vscode.userDataDir, "languagepacks.json"), { [locale]: pack });
}

/** `useWorld`, with `ui` for the window. */
export function useExtension(Driver, options) {
  const world = useWorld(Driver, withExtension(options));
  beforeEach(async () => {
    world.ui ??= await Workbench.of(world.vscode);
  });
  afterEach(() => world.ui?.tidy());
  return world;
}

/** The ids of the brokers that this VS Code has started. */
export function brokers(vscode) {
  const isBroker = (pid) => proc(pid, "cmdline").includes("/bin/chatpipe\0broker\0");
  return family(vscode.server.pid).filter(isBroker);
}

/** Runs `chatpipe send` outside VS Code. */
export function send({ chatpipe }, { pipe, token }, text, flags = ["--client", "ci"]) {
  const env = { CHATPIPE_PIPE: pipe, CHATPIPE_TOKEN: token };
  return chatpipe.run(["send", "--json", ...flags], { input: text, env });
}

/** Sends, and returns the receipt. */
export async function accepted(...args) {
  const { code, stdout, stderr } = await send(...args);
  assert.equal(code, 0, stdout + stderr);
  return JSON.parse(stdout);
}

/** Pastes `lines` into a shell that knows nothing of chatpipe. */
export async function paste({ vscode }, lines) {
  const shell = new Child(["/bin/sh"], { env: { HOME: vscode.home } });
  shell.process.stdin.end(lines);
  await until("the pasted lines to end", () => shell.ended !== undefined);
  assert.equal(await shell.closed, 0, shell.stderr);
}

/** The paths of all plain files under `folder`. */
export function filesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
}
