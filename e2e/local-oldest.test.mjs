// Local chats on the oldest VS Code that chatpipe supports.

import { LocalDriver } from "./drivers/local.mjs";
import { VERSIONS, useWorld } from "./harness/index.mjs";
import { wakeScenarios } from "./scenarios/wake.mjs";

wakeScenarios(useWorld(LocalDriver, { version: VERSIONS.agentHost }));
