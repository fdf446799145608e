// Growth on Local chats, and the extension's start in the same window.

import assert from "node:assert/strict";
import path from "node:path";

import { until, write } from "../../e2e/harness/index.mjs";
import { measureChannels, measureHistory, measureSizes } from "../parts/chat-scale.mjs";
import { LocalHost } from "../parts/hosts.mjs";
import { interleave } from "../parts/table.mjs";

export const title = "Growth: Local chats and the extension";

export async function measure(table) {
  const host = await LocalHost.start({ vsix: [process.env.BENCH_VSIX], prepare: shareState });
  const few = await activations(host);
  await measureSizes(table, host);
  await measureHistory(table, host);
  await measureChannels(table, host);
  table.growth("Extension activation", "0, 100 chats to reopen", few, await activations(host), { job: 1 });
}

/** Has the extension find what this group's brokers leave behind. */
function shareState({ userDataDir, home }) {
  const settings = { "chatpipe.userDataDir": userDataDir, "chatpipe.stateDir": path.join(home, "chatpipe-state") };
  write(path.join(userDataDir, "Machine/settings.json"), settings);
}

/** The milliseconds that VS Code counts for loading and activating the extension after a reload. */
async function activations({ vscode: { window } }) {
  const read = () => {
    const { activationTimes } = globalThis.service("extensionService").getExtensionsStatus()["chatpipe.chatpipe"] ?? {};
    const health = globalThis.service("contextKeyService").getContextKeyValue("chatpipe.health");
    return activationTimes && health && health !== "starting" && { ...activationTimes, health };
  };
  const activate = async () => {
    await window.reload();
    const times = await until("the extension", () => window.page.evaluate(read));
    assert.equal(times.health, "running");
    return times.codeLoadingTime + times.activateCallTime + times.activateResolvedTime;
  };
  return (await interleave(1, { activate })).activate;
}
