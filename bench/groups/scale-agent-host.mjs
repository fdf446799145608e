// Growth on the agent host.

import { measureChannels, measureHistory, measureSizes } from "../parts/chat-scale.mjs";
import { AgentHost } from "../parts/hosts.mjs";

export const title = "Growth: agent-host chats";

export async function measure(table) {
  const host = await AgentHost.start({ window: false });
  await measureSizes(table, host);
  await measureHistory(table, host);
  await measureChannels(table, host);
}
