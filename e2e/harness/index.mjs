// What a test file imports: `useWorld`, and the parts that it is made of.

import { after, afterEach, before } from "node:test";

import { Chatpipe } from "./chatpipe.mjs";
import { FakeModel } from "./model.mjs";
import { VsCode } from "./vscode.mjs";

export { Chatpipe, FakeModel, VsCode };
export { MODELS } from "./model.mjs";
export { Child, freePort } from "./process.mjs";
export { CHATPIPE, ROOT, VERSIONS } from "./programs.mjs";
export { Rpc, connect } from "./rpc.mjs";
export { write } from "./vscode.mjs";
export { until } from "./wait.mjs";

/**
 * Starts a model, a VS Code and a chat driver (if one is given) before the surrounding tests, and
 * ends them afterwards. Returns an object that by then holds `model`, `vscode`, `driver` and
 * `chatpipe`. Every `chatpipe` process is killed after each test. A test that fails names its
 * VS Code, since several files run the same scenarios, and leaves a picture in `target/e2e/`.
 */
export function useWorld(Driver, options = {}) {
  const world = {};
  before(async () => {
    world.model = await FakeModel.start();
    world.vscode = await VsCode.start(world.model, { ...Driver?.vscodeOptions, ...options });
    world.chatpipe = new Chatpipe(world.vscode.home, world.vscode.flags);
    world.driver = await Driver?.start(world);
  });
  afterEach(async (test) => {
    await world.chatpipe?.stop();
    if (!test.error) return;
    test.diagnostic(`failed on code-server ${world.vscode?.version}, kind of chat: ${world.driver?.kind}`);
    await world.vscode?.window?.screenshot(`failed-${test.name.replace(/\W+/g, "-")}`);
  });
  after(async () => {
    await world.driver?.stop();
    await world.vscode?.stop();
    world.model?.stop();
  });
  return world;
}
