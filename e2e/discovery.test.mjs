// Finding VS Code with no flags: its real registry entry, a stale one, and no VS Code at all.

import assert from "node:assert/strict";
import { existsSync, globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { describe, test } from "node:test";

import { Chatpipe, VERSIONS, until, useWorld } from "./harness/index.mjs";

const SOME_CHAT = "ahp:copilotcli:7c1d1c1e-5b1a-4c58-9d0e-3f6a2b8c9d10";

async function assertAsksForVsCode(chatpipe, places = []) {
  for (const command of [["sessions"], ["open", SOME_CHAT]]) {
    const { code, stderr } = await chatpipe.run([...command, ...places]);
    assert.notEqual(code, 0);
    assert.match(stderr, /no running VS Code.*Start VS Code \(1\.139 or newer\)/s);
  }
}

test("with no VS Code, the commands say to start one", async (t) => {
  const home = mkdtempSync(path.join(tmpdir(), "cp-e2e-"));
  t.after(() => rmSync(home, { recursive: true }));
  await assertAsksForVsCode(new Chatpipe(home));
});

describe(`VS Code from code-server ${VERSIONS.tooOld}`, () => {
  const world = useWorld(undefined, { version: VERSIONS.tooOld, window: false });

  test("has no agent host, and the commands name the version that has", () =>
    assertAsksForVsCode(world.chatpipe, world.vscode.flags));
});

describe(`the registry of code-server ${VERSIONS.newest}`, () => {
  const world = useWorld(undefined, { version: VERSIONS.newest });

  async function entry() {
    const pattern = path.join(world.vscode.home, ".config/code-server/agent-host/local-endpoint/entries/*.json");
    return JSON.parse(readFileSync(await until("the registry entry", () => globSync(pattern)[0]), "utf8"));
  }

  test("leads to a host that agrees on AHP 1.x, and its token is never shown", async () => {
    const { connectionToken, endpoint } = await entry();
    const { stdout, stderr } = await world.chatpipe.run(["doctor"], { env: { CHATPIPE_LOG: "trace" } });
    assert.ok(stdout.includes(`127.0.0.1:${endpoint.port}`), stdout);
    assert.match(stdout, /AHP 1\.\d+\.\d+, VS Code 1\./);
    assert.ok(!(stdout + stderr).includes(connectionToken));
  });

  test("names a host that refuses a wrong token", async () => {
    const address = `ws://127.0.0.1:${(await entry()).endpoint.port}/?tkn=not-the-token`;
    const { code, stderr } = await world.chatpipe.run(["sessions", "--agent-host", address]);
    assert.notEqual(code, 0);
    assert.match(stderr, /wants another connection token.*\?tkn=TOKEN/s);
    assert.doesNotMatch(stderr, /not-the-token/);
  });

  test("keeps a stale entry after a crash, which is passed over", async () => {
    const { pid } = await entry();
    await world.vscode.server.kill();
    await until("the host to be gone", () => !existsSync(`/proc/${pid}`));
    assert.equal((await entry()).pid, pid);
    await assertAsksForVsCode(world.chatpipe);
  });
});
