// The example MCP servers and the everyday commands, on the real agent host.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { AgentHostDriver } from "../drivers/agent-host.mjs";
import { unique } from "../drivers/chat.mjs";
import { CHATPIPE, useWorld } from "../harness/index.mjs";
import { mcpScenarios } from "./mcp-scenarios.mjs";
import { doctor, mcpServers } from "./support.mjs";

const world = useWorld(AgentHostDriver, {
  window: false,
  files: { ".mcp.json": { mcpServers: mcpServers() } },
  env: { PATH: [path.dirname(CHATPIPE), process.env.PATH].join(path.delimiter) },
});

mcpScenarios(world);

test("a command that the agent runs reports back to its own chat", async () => {
  const { driver, chatpipe, model } = world;
  const chat = await driver.newChat();
  await chatpipe.open(await chatpipe.idOf(chat.uuid), ["--callers", "--allow", "chatpipe-run"]);
  const [prompt, output] = [unique("run"), unique("output")];
  model.script(prompt, driver.shellCall(`chatpipe run --caller -- echo ${output}`));
  await chat.say(prompt);
  await chat.approve();
  const { latest } = await model.received("[echo notification: Succeeded (exit code 0)");
  assert.ok(latest.includes(`\n\n${output}\n`), latest);
});

test("doctor finds nothing wrong with an agent host and no debug port", async () => {
  const { driver, chatpipe } = world;
  const channel = await chatpipe.open(await chatpipe.idOf((await driver.newChat()).uuid));
  const { ok, statuses } = await doctor(chatpipe, channel);
  assert.deepEqual([ok, statuses["agent host"], statuses["debug port setting"], statuses.handshake], [true, "ok", "unused", "ok"]);
});
