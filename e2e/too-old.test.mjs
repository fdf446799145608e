// A VS Code that cannot mark a turn as machine-signed is refused.

import assert from "node:assert/strict";
import { test } from "node:test";

import { VERSIONS, useWorld } from "./harness/index.mjs";

const world = useWorld(undefined, { version: VERSIONS.tooOld });

test("each command says that VS Code 1.114 is too old, and nothing is sent", async () => {
  const { vscode, chatpipe, model } = world;
  const id = await vscode.window.page.evaluate(() => {
    globalThis.chat = globalThis.service("IChatService").startNewLocalSession("panel").object;
    return `local:${globalThis.service("contextService").getWorkspace().id}:${globalThis.chat.sessionId}`;
  });
  for (const command of [["open", id], ["sessions"], ["doctor"]]) {
    const { code, stdout, stderr } = await chatpipe.run([...command, ...chatpipe.places]);
    assert.notEqual(code, 0, command[0]);
    assert.match(stdout + stderr, /VS Code 1\.114\.\d+ is too old/, command[0]);
    // The doctor gives only the fix for its first finding, which is the missing agent host.
    if (command[0] !== "doctor") assert.match(stderr, /Update VS Code/, command[0]);
  }
  assert.equal(await vscode.window.page.evaluate(() => globalThis.chat.getRequests().length), 0);
  assert.deepEqual(model.requests, []);
});
