// What the extension tells the user unasked, when messages stop flowing.

import assert from "node:assert/strict";
import { test } from "node:test";

import { unique } from "../drivers/chat.mjs";
import { until } from "../harness/index.mjs";
import { newChat } from "./journey.mjs";
import { accepted, brokers } from "./setup.mjs";

/** Opens a new chat, and has the client `ci` approved with its first message. */
async function openApproved(world) {
  const chat = await newChat(world);
  const credential = await world.ui.open(chat);
  const first = unique("first");
  await accepted(world, credential, first);
  await world.ui.press("Allow “ci” to send", "Allow for Now");
  await world.model.received(first);
  return { chat, send: (text) => accepted(world, credential, text) };
}

function setWakeBudget({ ui }, turns) {
  const update = (turns) => globalThis.service("configurationService").updateValue("chatpipe.limits.wakeBudget", turns);
  return ui.page.evaluate(update, turns);
}

export function alerts(world) {
  test("Pause All Chats holds, a spent wake budget is announced, and so is a doubtful delivery", async (t) => {
    const { ui, model } = world;
    await setWakeBudget(world, 2);
    t.after(() => setWakeBudget(world, undefined));
    const { chat, send } = await openApproved(world);

    const [paused, third, doomed] = ["paused", "third", "doomed"].map(unique);
    await ui.run("Pause All Chats");
    await ui.row(chat.title, "paused").waitFor();
    await send(paused);
    await ui.statusIs("1 open · 1 held");
    assert.deepEqual(model.matching(paused), []);
    await ui.run("Resume All Chats");
    await model.received(paused);

    await send(third);
    await ui.row("woken too often", third).waitFor();
    assert.deepEqual(model.matching(third), []);
    await ui.press("has been woken many times", "Deliver Now");
    await model.received(third);
    await chat.idle();

    await chat.turn();
    const end = model.script(doomed, { status: 400 }, Infinity);
    await send(doomed);
    await ui.press("needs your review. Nothing proves that the agent got it.", "Review");
    end();
    await ui.statusIs("1 open · 1 to review");
    await ui.act(ui.row("may have arrived", doomed), "Discard");
    await ui.revoke(chat);
    await ui.statusIs("");
  });

  test("a broker that keeps crashing is left down until the user tries again", async () => {
    const { ui, vscode } = world;
    const old = brokers(vscode);
    // A new window has seen none of the crashes that earlier tests caused.
    await ui.reload();
    for (const last of [false, false, true]) {
      const broker = await until("a new broker", () => brokers(vscode).find((pid) => !old.includes(pid)));
      old.push(broker);
      process.kill(broker, "SIGKILL");
      await ui.notice(last ? "broker keeps ending" : "was started again");
      if (!last) await ui.tidy();
    }
    await ui.statusIs("chatpipe");
    assert.deepEqual(brokers(vscode).filter((pid) => !old.includes(pid)), []);
    await ui.press("broker keeps ending", "Try Again");
    await ui.statusIs("");
    await until("the broker to run again", () => brokers(vscode).some((pid) => !old.includes(pid)));
  });
}
