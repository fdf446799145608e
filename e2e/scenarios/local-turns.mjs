// What only Local chats have: a view with pickers and a draft, and a page that can be reloaded.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { unique } from "../drivers/chat.mjs";
import { MODELS, until, write } from "../harness/index.mjs";
import { arrivesOnce, assertSameSetUp, deliver, openChat, sendHeld } from "./common.mjs";

const STEERING = { allowSteering: ["e2e"] };
const TERMINAL_TOOL = "run_in_terminal";

export function localTurnScenarios(world) {
  setUpScenarios(world);
  approvalScenarios(world);
  steeringScenarios(world);
  historyScenarios(world);
}

function setUpScenarios(world) {
  test("after a reload with no chat view, each chat keeps its agent, model and unticked tools", async (t) => {
    const { vscode, driver } = world;
    const plain = await openChat(world, { model: MODELS[1] });
    await plain.chat.setTool(TERMINAL_TOOL, false);
    t.after(() => plain.chat.setTool(TERMINAL_TOOL, true));
    const unticked = await plain.chat.turn();
    assert.ok(plain.chat.first.tools.includes(TERMINAL_TOOL) && !unticked.tools.includes(TERMINAL_TOOL));
    const [restricted, ask] = [await openChat(world, { agent: "restricted" }), await openChat(world, { agent: "Ask" })];

    await vscode.window.command("workbench.action.closeAuxiliaryBar");
    await driver.interrupt();
    // Nothing resumes the window: chatpipe has to start Copilot by itself, and wait for it.
    const keeps = async ({ channel }, users) => assertSameSetUp(await deliver(world, channel), users);
    await Promise.all([keeps(plain, unticked), keeps(restricted, restricted.chat.first), keeps(ask, ask.chat.first)]);
    assert.equal(await plain.chat.inPage(({ service }) => service("chatWidgetService").getAllWidgets().length), 0);
  });

  test("a tool that is unticked for one chat stays off, shown or not", async () => {
    const { chat, channel } = await openChat(world);
    await chat.setTool(TERMINAL_TOOL, false, true);
    const shown = await deliver(world, channel);
    const users = await chat.turn();
    assert.ok(chat.first.tools.includes(TERMINAL_TOOL) && !users.tools.includes(TERMINAL_TOOL));
    assertSameSetUp(shown, users);
    await world.driver.newChat();
    assertSameSetUp(await deliver(world, channel), users);
  });

  test("a restart of the extension host holds messages until Copilot is back", async () => {
    const { chat, channel } = await openChat(world);
    await chat.inPage(({ service }) => service("extensionService").stopExtensionHosts("test"));
    const text = await sendHeld(world, channel, "notReady");
    await chat.inPage(({ service }) => service("extensionService").startExtensionHosts());
    assertSameSetUp(await arrivesOnce(world, channel, text), chat.first);
  });

  test("an attached file's content reaches the model, and the draft's attachment does not", async () => {
    const { chat, channel } = await openChat(world);
    const [report, secret] = [unique("report"), unique("secret")];
    const file = write(path.join(chat.folder, "result.txt"), report);
    const attach = ({ widget, service }, path) =>
      widget.attachmentModel.addFile(service("contextService").getWorkspace().folders[0].uri.with({ path }));
    await chat.inView(attach, write(path.join(chat.folder, "private.txt"), secret));

    const { latest } = await deliver(world, channel, { attachedContext: [{ kind: "file", path: file }] });
    assert.ok(latest.includes(report) && !latest.includes(secret), latest);
    assert.equal(await chat.inPage(({ widget }) => widget.attachmentModel.size), 1);
    assert.equal((await chat.window.row("Attached: result.txt")).system, true);
    await chat.window.screenshot("local-attachments");
  });
}

function approvalScenarios(world) {
  for (const [key, value] of [
    ["chat.tools.global.autoApprove", true],
    ["chat.tools.terminal.autoApprove", { "/.*/": true }],
  ]) {
    test(`${key} counts as approving tools by itself`, async (t) => {
      const { chat, channel } = await openChat(world);
      const update = ({ service }, [key, value]) => {
        // The user has been through VS Code's own warning about the global setting.
        service("storageService").store("chat.tools.global.autoApprove.optIn", true, -1, 0);
        return service("configurationService").updateValue(key, value);
      };
      const reset = () => chat.inPage(update, [key]);
      t.after(reset);
      await chat.inPage(update, [key, value]);
      const text = await sendHeld(world, channel, "autoApprove");
      await reset();
      await arrivesOnce(world, channel, text);
    });
  }

  test("a hidden chat is held while the chat view, whose level it would obey, approves by itself", async () => {
    const { channel } = await openChat(world);
    const shown = await world.driver.newChat();
    await shown.setAutoApprove(true);
    const text = await sendHeld(world, channel, "autoApprove");
    await shown.setAutoApprove(false);
    await arrivesOnce(world, channel, text);
  });
}

function steeringScenarios(world) {
  /** A chat whose turn runs, with a steer of ours waiting to join it. */
  async function steered() {
    const { chat, channel } = await openChat(world, {}, STEERING);
    const work = await chat.occupy();
    await channel.holds("busy");
    const text = unique("steer");
    await channel.inject({ text, mode: "steering" });
    await chat.pendingSteer(text);
    return { chat, channel, work, text, look: { tool: "list_dir", input: { path: chat.folder } } };
  }

  test("a steer reaches an agent that would otherwise go on calling tools", async (t) => {
    const { chat, channel, work, text, look } = await steered();
    t.after(world.model.script((request) => request.text.includes(chat.tag) && !request.text.includes(text), look, Infinity));
    work.release(look);
    const request = await arrivesOnce(world, channel, text);
    assert.equal(chat.requests().at(-1), request);
    assert.ok(chat.requests().length <= 4, "the agent stopped well before its limit of steps");
  });

  test("a steer gives way to one that the user adds later, and is never merged with it", async () => {
    const { chat, channel, work, text } = await steered();
    const users = unique("user");
    await chat.queue(users, "steering");
    work.release();
    assert.ok(!(await world.model.received(users)).text.includes(text));
    assert.ok(!(await arrivesOnce(world, channel, text)).latest.includes(users));
    assert.equal((await chat.window.row(text)).system, true);
  });

  test("a steer that waits is called off when its channel is revoked, and the agent goes on", async () => {
    const { chat, channel, work, text, look } = await steered();
    await channel.control("revoke");
    await until("the steer to be called off", async () => !(await chat.isAskedToYield()));
    work.release(look);
    await chat.idle();
    assert.deepEqual(chat.requests().at(-1).fresh.map(({ role }) => role), ["tool"]);
    assert.ok(!(await chat.turn()).text.includes(text));
  });
}

function historyScenarios(world) {
  test("a rollback from before the chat was opened is not made final without the user", async () => {
    const { chatpipe, driver } = world;
    const chat = await driver.newChat();
    const undone = unique("undone");
    await chat.turn(undone);
    await chat.rollBack();
    const channel = await chatpipe.broker().open(await chatpipe.idOf(chat.uuid));
    const text = await sendHeld(world, channel, "rewound");
    await channel.control("pause", { paused: false });
    const request = await arrivesOnce(world, channel, text);
    assert.ok(request.text.includes(chat.tag) && !request.text.includes(undone));
  });

  test("a chat is let go when its channel closes, and deleting all chats closes the rest", async () => {
    const [revoked, { chat, broker }] = [await openChat(world), await openChat(world)];
    await revoked.channel.control("revoke");
    await until("the chat to be unloaded", () => revoked.chat.inPage(({ model }) => !model));
    await chat.inPage(async ({ service }) => {
      await service("storageService").flush();
      await service("IChatService").clearAllHistoryEntries();
    });
    const { failure } = await until("the channel to close", () => broker.closed[0]);
    assert.equal(failure.kind, "unknownChat");
  });
}
