// How chatpipe gets into VS Code's windows, and picks the one that has a Local chat.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import path from "node:path";
import { test } from "node:test";

import { unique } from "../drivers/chat.mjs";
import { CHATPIPE, Chatpipe, until, write } from "../harness/index.mjs";

/** Makes the next connection search the window again. */
function forgetWayIn({ page }) {
  return page.evaluate(() => delete globalThis[Symbol.for("chatpipe")]);
}

export function localWindowScenarios(world) {
  test("a chat that the window does not have is refused, and the message says what to do", async () => {
    const { driver, chatpipe } = world;
    const { uuid } = await driver.newChat();
    const id = await chatpipe.idOf(uuid);
    for (const [wrong, expected] of [
      [id.replace(uuid, randomUUID()), /has no chat .*chatpipe sessions/],
      [`local:another-workspace:${uuid}`, /no VS Code window has the chat's folder open\. Open/],
    ]) {
      const { code, stderr } = await chatpipe.run(["open", wrong, ...chatpipe.places]);
      assert.notEqual(code, 0);
      assert.match(stderr, expected);
    }
  });

  for (const way of ["scopes", "breakpoint"]) {
    test(`the way in by ${way} never pauses the window`, async (t) => {
      const { vscode, driver, chatpipe, model } = world;
      const { page } = vscode.window;
      const chat = await driver.newChat();
      const id = await chatpipe.idOf(chat.uuid);
      // Nothing would resume the window if a debugger stopped here, and the message would not arrive.
      const trap = await page.evaluate("setInterval(() => { debugger; }, 5)");
      t.after(() => page.evaluate((trap) => clearInterval(trap), trap));
      await forgetWayIn(vscode.window);

      const text = unique("news");
      const env = { CHATPIPE_CDP_ATTACH: way, CHATPIPE_LOG: "debug" };
      const send = [CHATPIPE, "send", "--wait", text];
      const { code, stderr } = await chatpipe.run(["open", id, ...chatpipe.places, "--", ...send], { env });
      assert.equal(code, 0, stderr);
      assert.match(stderr, new RegExp(`way="${way}"`));
      assert.deepEqual((await model.received(text)).tools, chat.first.tools);
    });
  }

  test("a broker that dies with its breakpoint set leaves the window running", async () => {
    const { vscode, driver, chatpipe } = world;
    const { page } = vscode.window;
    await forgetWayIn(vscode.window);
    // The fallback provokes its breakpoint with a resize. This holds that back, so that it stays set.
    await page.evaluate(() => {
      const { dispatchEvent } = globalThis;
      globalThis.dispatchEvent = () => Object.assign(globalThis, { dispatchEvent, breakpointIsSet: true });
    });
    const child = chatpipe.spawn(["sessions", ...chatpipe.places], { env: { CHATPIPE_CDP_ATTACH: "breakpoint" } });
    await until("the breakpoint", () => page.evaluate(() => globalThis.breakpointIsSet));
    await child.kill();
    const chat = await driver.newChat();
    assert.equal(chat.requests().length, 1);
  });

  test("the port is dialled only once argv.json names it", async (t) => {
    const { vscode, driver, model } = world;
    const chat = await driver.newChat();
    const id = await world.chatpipe.idOf(chat.uuid);
    const argv = write(path.join(vscode.scratch, "argv.json"), "// Permanent switches.\n{\n}\n");
    const chatpipe = new Chatpipe(vscode.home, ["--user-data-dir", vscode.userDataDir, "--argv-json", argv]);
    t.after(() => chatpipe.stop());
    await assert.rejects(chatpipe.open(id), /chatpipe debug-port on/);

    const on = await chatpipe.run(["debug-port", "on", "--json", "--argv-json", argv, "--cdp-port", String(vscode.cdpPort)]);
    assert.deepEqual(JSON.parse(on.stdout), { argvJson: argv, port: vscode.cdpPort, changed: true, listening: true });
    const text = unique("news");
    await (await chatpipe.open(id)).send(text);
    assert.ok((await model.received(text)).text.includes(chat.tag));
    const doctor = await chatpipe.run(["doctor", ...chatpipe.places]);
    assert.match(doctor.stdout, /Local chats.*VS Code 1\.\d+\.\d+; windows: 1/);
  });
}
