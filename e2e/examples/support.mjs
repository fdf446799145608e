// Where the examples are, and a console chat for them to send to.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

import { CHATPIPE, Chatpipe, Child, ROOT, until } from "../harness/index.mjs";

export function example(name) {
  return path.join(ROOT, "examples", name);
}

/** The path of something that `cargo xtask examples` has built or installed. */
export function built(variable) {
  assert.ok(process.env[variable], `${variable} is not set; run \`cargo xtask examples\``);
  return process.env[variable];
}

/** The example servers, as `mcp.json` lists them. */
export function mcpServers() {
  const tests = ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.1; done; cat "$0"; exit 1'];
  const commands = {
    tests: [built("EXAMPLE_PYTHON"), example("mcp_server.py"), ...tests],
    reminders: [path.join(path.dirname(CHATPIPE), "chatpipe-example-mcp-server")],
    files: [CHATPIPE, "mcp", "--", process.execPath, example("channel-server/server.mjs")],
  };
  const entry = ([name, [command, ...args]]) => [name, { type: "stdio", command, args }];
  return Object.fromEntries(Object.entries(commands).map(entry));
}

/** Opens a console chat that allows `clients`. It and all that `start` starts end with the test. */
export async function consoleChat(t, ...clients) {
  const home = mkdtempSync(path.join(tmpdir(), "cp-example-"));
  const chatpipe = new Chatpipe(home);
  const children = [];
  t.after(async () => {
    await Promise.all(children.map((child) => child.kill()));
    await chatpipe.stop();
    rmSync(home, { recursive: true, force: true });
  });
  const { pipe, token, child, type } = await chatpipe.open("--console", clients.flatMap((client) => ["--allow", client]));
  const messages = () => turns().flatMap((turn) => turn.messages);
  const turns = () => child.stdout.split("\n").slice(1, -1).map((line) => JSON.parse(line)).filter(({ event }) => event === "turn");
  return {
    home,
    pipe,
    token,
    type,
    turns,
    messages,
    /** Waits for the message that contains `text`. */
    received: (text) =>
      until(
        () => `${text} in ${child.stdout}\n${children.map(({ stderr }) => stderr).join("\n")}`,
        () => messages().find((message) => message.text.includes(text)),
      ),
    /** Starts a program with the chat's credential. */
    start(command, env = {}, options = {}) {
      const base = { PATH: process.env.PATH, HOME: home, CHATPIPE_PIPE: pipe, CHATPIPE_TOKEN: token };
      children.push(new Child(command, { cwd: home, env: { ...base, ...env }, ...options }));
      return children.at(-1);
    },
  };
}

/** Waits until a child has printed `text`. */
export function printed(child, text, stream = "stdout") {
  const what = () => `${text} in: ${child.stdout}${child.stderr}`;
  return until(what, () => child[stream].includes(text) || (child.ended !== undefined && assert.fail(what())));
}

/** Runs `chatpipe doctor --json` with a channel's credential, and returns each step's status. */
export async function doctor(chatpipe, { pipe, token }) {
  const env = { CHATPIPE_PIPE: pipe, CHATPIPE_TOKEN: token };
  const { stdout } = await chatpipe.run(["doctor", "--json", ...chatpipe.places], { env });
  assert.ok(!stdout.includes(token));
  const { ok, steps } = JSON.parse(stdout);
  return { ok, statuses: Object.fromEntries(steps.map(({ name, status }) => [name, status])) };
}
