// The example MCP servers and the everyday commands, on the real agent host.

import assert from "node:assert/strict";
import { test } from "node:test";

import { AgentHostDriver } from "../drivers/agent-host.mjs";
import { unique } from "../drivers/chat.mjs";
import { CHATPIPE, useWorld } from "../harness/index.mjs";
import { mcpScenarios } from "./mcp-scenarios.mjs";
import { doctor, mcpServers } from "./support.mjs";

const world = useWorld(AgentHostDriver, {
  window: false,
  files: {
    ".mcp.json": { mcpServers: mcpServers() },
    // A path outside the project, in the agent's own command, would need a second approval.
    "job.sh": `'${CHATPIPE}' run --caller -- echo "$1"\n`,
  },
});

mcpScenarios(world, async (chat) => {
  const { activeTurn } = await chat.state();
  if (!activeTurn) return "idle";
  return activeTurn.responseParts.some(({ toolCall }) => toolCall?.status === "pending-confirmation") ? "asking" : "busy";
});

test("a command that the agent runs reports back to its own chat", async () => {
  const { driver, chatpipe, model } = world;
  const chat = await driver.newChat();
  await chatpipe.open(await chatpipe.idOf(chat.uuid), ["--callers", "--allow", "chatpipe-run"]);
  const [prompt, output] = [unique("run"), unique("output")];
  model.script(prompt, driver.shellCall(`sh job.sh ${output}`));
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
