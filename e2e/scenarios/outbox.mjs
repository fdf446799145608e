// Messages wait while a chat cannot take them, and then arrive once.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { unique } from "../drivers/chat.mjs";
import { MODELS, until } from "../harness/index.mjs";
import { arrivesOnce, assertSameSetUp, deliver, openChat, sendHeld } from "./common.mjs";

const STEERING = { allowSteering: ["e2e"] };

export function outboxScenarios(world) {
  holdScenarios(world);
  steeringScenarios(world);
  standingScenarios(world);
  restartScenarios(world);
}

/** Runs a turn of the user's that the model's server refuses. */
async function failTurn({ model }, chat) {
  const text = unique("doomed");
  const end = model.script(text, { status: 400 }, Infinity);
  await chat.say(text);
  await model.received(text);
  await chat.idle();
  end();
}

/** Checks that the model's first sight of `later` came in a later request than that of `earlier`. */
function assertFollows({ model }, later, earlier) {
  const [first, second] = [earlier, later].map((text) => model.requests.indexOf(model.matching(text)[0]));
  assert.ok(first >= 0 && first < second, `${later} came in request ${second}, ${earlier} in ${first}`);
}

function holdScenarios(world) {
  test("100 messages during a turn cause exactly one more request, in order", async () => {
    const { chat, channel } = await openChat(world);
    const work = await chat.occupy();
    await channel.holds("busy");
    const before = chat.requests().length;
    const texts = Array.from({ length: 100 }, (_, index) => `result ${index}.`);
    await Promise.all(texts.map(channel.inject));
    work.release();
    await channel.drained();
    const [request, ...more] = chat.requests().slice(before);
    assert.deepEqual(more, []);
    assert.deepEqual(request.latest.match(/^result \d+\.$/gm), texts);
  });

  test("Stop loses nothing and wakes nothing; the messages follow the user's next turn", async () => {
    const { chat, channel } = await openChat(world);
    const work = await chat.occupy();
    const early = await sendHeld(world, channel, "busy");
    await chat.stop();
    work.release();
    const late = await sendHeld(world, channel, "stopped");
    const next = unique("user");
    await chat.say(next);
    assert.ok((await arrivesOnce(world, channel, early)).latest.includes(late));
    assertFollows(world, early, next);
  });

  test("the user's own stopped queue is never restarted, even by \"deliver now\"", async () => {
    const { chat, channel } = await openChat(world);
    const [queued, next] = [unique("queued"), unique("user")];
    const work = await chat.occupy();
    await chat.queue(queued);
    await chat.stop();
    work.release();
    const { hold } = await channel.until("the stop", (state) => ["stopped", "userQueue"].includes(state.hold));
    const text = await sendHeld(world, channel, hold);
    await channel.control("deliverNow");
    await channel.until("the user's queue to hold it", ({ held }) => held[0]?.hold === "userQueue");
    await chat.say(next);
    await arrivesOnce(world, channel, text);
    assertFollows(world, queued, next);
    assertFollows(world, text, queued);
  });

  test('"deliver now" lifts the hold after Stop', async () => {
    const { chat, channel } = await openChat(world);
    const work = await chat.occupy();
    await chat.stop();
    work.release();
    const text = await sendHeld(world, channel, "stopped");
    await channel.control("deliverNow");
    await arrivesOnce(world, channel, text);
  });

  test("nothing is handed over while a tool awaits approval", async () => {
    const { chat, channel } = await openChat(world, {}, STEERING);
    const [ask, steer] = [unique("ask"), unique("steer")];
    world.model.script(ask, world.driver.shellCall("touch approved"));
    await chat.say(ask);
    const text = await sendHeld(world, channel, "needsInput");
    assert.equal((await channel.inject({ text: steer, mode: "steering" })).mode, "queued");
    await chat.approve();
    const request = await arrivesOnce(world, channel, text);
    assert.ok(request.latest.includes(steer));
    assert.ok(request.body.messages.some(({ role }) => role === "tool"), "the tool ran first");
    assert.ok(!request.fresh.some(({ role }) => role === "tool"), "the user's turn ended first");
  });

  test("nothing is handed over behind a failed turn, until the user speaks or says so", async () => {
    const { chat, channel } = await openChat(world, { agent: "restricted" });
    await failTurn(world, chat);
    const text = await sendHeld(world, channel, "failed");
    const next = unique("user");
    await chat.say(next);
    assertSameSetUp(await arrivesOnce(world, channel, text), chat.first);
    assertFollows(world, text, next);

    await failTurn(world, chat);
    const forced = await sendHeld(world, channel, "failed");
    await channel.control("deliverNow");
    assertSameSetUp(await arrivesOnce(world, channel, forced), chat.first);
  });

  test("a turn that fails before the model answers is reported, and not sent again", async () => {
    const { chat, channel } = await openChat(world);
    const text = unique("note");
    const end = world.model.script(text, { status: 400 }, Infinity);
    await assert.rejects(channel.inject({ text, wait: "delivered" }), { code: -32013 });
    end();
    await channel.holds("failed");
    await chat.turn();
    const { held, review } = await channel.drained();
    assert.deepEqual([held, review.map((it) => [it.summary, it.review])], [[], [[text, "uncertain"]]]);
    assert.ok((await deliver(world, channel)).text.split(`---\n${text}\n---`).length <= 2);
  });

  test("an agent that triggers its own notification stops at the wake budget", async (t) => {
    const { chat, channel } = await openChat(world, {}, { limits: { wakeBudget: 3 } });
    const echo = unique("echo");
    let round = 0;
    const notifyAgain = async () => void (await channel.inject(`${echo} ${++round}`));
    const end = world.model.script(echo, notifyAgain, Infinity);
    t.after(end);
    await notifyAgain();
    await channel.until("the budget to run out", ({ held }) => held.length === 1 && held[0].hold === "wakeBudget");
    await chat.idle();
    assert.equal(world.model.matching(echo).length, 3);

    end();
    await chat.say(unique("user"));
    await arrivesOnce(world, channel, `${echo} 4`);
  });

  test("a chat switched to auto-approve is not woken until the user agrees", async () => {
    const { chat, channel } = await openChat(world);
    await chat.setAutoApprove(true);
    const text = await sendHeld(world, channel, "autoApprove");
    const { prompts } = await channel.until("the prompt", (state) => state.prompts.length > 0);
    assert.deepEqual(prompts.map(({ kind }) => kind), ["autoApprove"]);
    assert.deepEqual(world.model.matching(text), []);
    await channel.control("answer", { prompt: prompts[0].id, answer: "allow" });
    await arrivesOnce(world, channel, text);
  });
}

function steeringScenarios(world) {
  test("a steer joins the running turn, ahead of a message that waits", async () => {
    const { chat, channel } = await openChat(world, { agent: "restricted" }, STEERING);
    await chat.show();
    const work = await chat.occupy();
    const waiting = await sendHeld(world, channel, "busy");
    const text = unique("steer");
    assert.equal((await channel.inject({ text, mode: "steering" })).mode, "steering");
    await chat.pendingSteer(text);
    work.release();
    assertSameSetUp(await arrivesOnce(world, channel, text), chat.first);
    assertFollows(world, waiting, text);
    assert.equal((await chat.window.row(text)).system, true);
  });

  test("a steer never replaces the user's own", async () => {
    const { chat, channel } = await openChat(world, {}, STEERING);
    const [users, ours] = [unique("user"), unique("steer")];
    const work = await chat.occupy();
    await chat.queue(users, "steering");
    // A listing goes through the host, which has by then told the broker of the user's steer.
    await world.chatpipe.sessions();
    await channel.inject({ text: ours, mode: "steering" });
    work.release();
    await arrivesOnce(world, channel, ours);
    assertFollows(world, ours, users);
  });

  test("a steer that Stop drops is held, and follows the user's next turn", async () => {
    const { chat, channel } = await openChat(world, {}, STEERING);
    const [text, next] = [unique("steer"), unique("user")];
    const work = await chat.occupy();
    await channel.holds("busy");
    await channel.inject({ text, mode: "steering" });
    await chat.pendingSteer(text);
    // On the agent host, only a steer's age shows that Stop really discarded it.
    if (world.driver.kind === "agentHost") await sleep(6000);
    await chat.stop();
    work.release();
    await channel.until("the steer to come back", ({ held }) => held[0]?.hold === "stopped");
    await chat.say(next);
    await arrivesOnce(world, channel, text);
    assertFollows(world, text, next);
  });
}

function standingScenarios(world) {
  test("an archived chat is paused, and cannot be opened", async () => {
    const { chat, channel } = await openChat(world);
    await chat.setArchived(true);
    const text = await sendHeld(world, channel, "archived");
    assert.ok((await world.chatpipe.sessions()).every(({ id }) => id !== channel.id));
    await chat.setArchived(false);
    await arrivesOnce(world, channel, text);

    await channel.control("revoke");
    await chat.setArchived(true);
    await assert.rejects(channel.control("open"), ({ data }) => data.kind === "notOpenable");
  });

  test("a chat that was rolled back is paused until the user says so", async () => {
    const { chat, channel } = await openChat(world);
    await chat.turn();
    await chat.rollBack();
    const text = await sendHeld(world, channel, "rewound");
    await channel.control("pause", { paused: false });
    await arrivesOnce(world, channel, text);
  });

  test("a deleted chat revokes its channel, and its held messages are kept for review", async () => {
    const { chat, broker, channel } = await openChat(world);
    await channel.control("pause", { paused: true });
    const text = await sendHeld(world, channel, "paused");
    await chat.remove();
    const { failure } = await until("the channel to close", () => broker.closed[0]);
    assert.equal(failure.kind, "unknownChat");
    await assert.rejects(channel.inject("too late"));
    const stored = (await broker.rpc.call("storedChats")).find((it) => it.chat.id === channel.id);
    assert.deepEqual(stored.leftovers.map(({ summary }) => summary), [text]);
  });
}

function restartScenarios(world) {
  test("a turn in flight when the broker is killed is found again, and not sent twice", async () => {
    const { chat, broker, channel } = await openChat(world);
    const text = unique("note");
    const answer = world.model.hold(text);
    await channel.inject(text);
    await answer.arrived();
    const left = unique("left");
    await channel.inject(left);
    await broker.child.kill();

    const reopened = await world.chatpipe.broker().open(channel.id, { resume: true });
    answer.release();
    await arrivesOnce(world, reopened, left);
    assert.deepEqual((await reopened.state()).review, []);
    assert.equal(chat.requests().length, 3);
  });

  test("after a restart a message waits until the chat is ready, then has the user's agent", async () => {
    const { driver } = world;
    const { chat, channel } = await openChat(world, { agent: "restricted", model: MODELS[1] });
    await deliver(world, channel);
    await driver.interrupt();
    const text = unique("note");
    await channel.inject(text);
    await driver.resume();
    assertSameSetUp(await arrivesOnce(world, channel, text), chat.first);
    assert.deepEqual((await channel.state()).review, []);

    // A broker that never saw the user's turn must work it out from what VS Code has stored.
    await world.chatpipe.stop();
    const reopened = await world.chatpipe.broker().open(channel.id);
    assertSameSetUp(await deliver(world, reopened), chat.first);
  });
}
