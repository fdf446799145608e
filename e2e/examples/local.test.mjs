// The example MCP servers and the doctor, on real Local chats.

import assert from "node:assert/strict";
import { before, test } from "node:test";

import { LocalDriver } from "../drivers/local.mjs";
import { until, useWorld } from "../harness/index.mjs";
import { mcpScenarios } from "./mcp-scenarios.mjs";
import { doctor, mcpServers } from "./support.mjs";

const servers = mcpServers();
const world = useWorld(LocalDriver, { files: { ".vscode/mcp.json": { servers } } });

/** Runs in the page: does what Start above each server in mcp.json does. */
async function startServers(count) {
  const servers = globalThis.service("IMcpService").servers.get();
  await Promise.all(servers.map((server) => server.start({ autoTrustChanges: true })));
  return servers.filter((server) => server.tools.get().length > 0).length === count;
}

before(() => until("the MCP servers", () => world.vscode?.window?.page.evaluate(startServers, Object.keys(servers).length)));

mcpScenarios(world, (chat) =>
  chat.inPage(({ model }) => {
    if (!model.hasActiveRequest.get()) return "idle";
    return model.requestNeedsInput.get() ? "asking" : "busy";
  }),
);

test("doctor gets as far as a window's chat service", async () => {
  const { driver, chatpipe } = world;
  const channel = await chatpipe.open(await chatpipe.idOf((await driver.newChat()).uuid));
  const { ok, statuses } = await doctor(chatpipe, channel);
  assert.deepEqual([ok, statuses["debug port"], statuses["Local chats"], statuses.handshake], [true, "ok", "ok", "ok"]);
});
