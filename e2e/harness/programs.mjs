// Where the programs that `cargo xtask` installs and builds are.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const CHATPIPE = process.env.CHATPIPE_BIN ?? path.join(ROOT, "target/debug/chatpipe");
const TOOLS = process.env.CHATPIPE_TOOLS ?? path.join(homedir(), ".cache/chatpipe-tools");

/** Versions of code-server. `cargo xtask e2e --vscode VERSION` replaces the first two. */
export const VERSIONS = {
  /** The newest whose agent host can run turns with published packages. */
  agentHost: process.env.E2E_VSCODE ?? "4.139.1",
  newest: process.env.E2E_VSCODE ?? "4.151.0",
  tooOld: "4.114.0",
};

/** The command that starts a version of code-server. */
export function codeServer(version) {
  const folder = path.join(TOOLS, `code-server-${version}`);
  const command = [
    [path.join(TOOLS, "node/bin/node"), path.join(folder, "out/node/entry.js")],
    [path.join(folder, "bin/node"), path.join(folder, "share/code-server/out/node/entry.js")],
  ].find((words) => words.every((word) => existsSync(word)));
  if (!command) throw new Error(`code-server ${version} is missing; run \`cargo xtask vscode\``);
  return command;
}

export function chromium() {
  const candidates = process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, "chromium"));
  const found = candidates.find((candidate) => existsSync(candidate));
  if (!found) throw new Error("chromium is not on PATH; run `cargo xtask vscode`");
  return found;
}
