// Local chats on the newest VS Code.

import { LocalDriver } from "./drivers/local.mjs";
import { useWorld } from "./harness/index.mjs";
import { localTurnScenarios } from "./scenarios/local-turns.mjs";
import { localWindowScenarios } from "./scenarios/local-windows.mjs";
import { outboxScenarios } from "./scenarios/outbox.mjs";
import { soakScenario } from "./scenarios/soak.mjs";
import { wakeScenarios } from "./scenarios/wake.mjs";

const world = useWorld(LocalDriver);

soakScenario(world);
wakeScenarios(world);
outboxScenarios(world);
localWindowScenarios(world);
localTurnScenarios(world);
