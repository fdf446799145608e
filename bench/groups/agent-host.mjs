// Waking an agent-host chat. No window is open, so that none competes for the CPU.

import { AgentHost } from "../parts/hosts.mjs";
import { measureWaking } from "../parts/waking.mjs";

export const title = "Agent-host chats";

export async function measure(table, scratch) {
  await measureWaking(table, scratch, await AgentHost.start({ window: false }), { rounds: 30 });
}
