// Agent-host chats: the scenarios of every kind of chat, and what only these chats have.

import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { AgentHostDriver } from "./drivers/agent-host.mjs";
import { ROOT_CHANNEL } from "./drivers/ahp.mjs";
import { unique } from "./drivers/chat.mjs";
import { until, useWorld } from "./harness/index.mjs";
import { arrivesOnce, assertSameSetUp, deliver, openChat, sendHeld } from "./scenarios/common.mjs";
import { outboxScenarios } from "./scenarios/outbox.mjs";
import { soakScenario } from "./scenarios/soak.mjs";
import { wakeScenarios } from "./scenarios/wake.mjs";

const world = useWorld(AgentHostDriver);

wakeScenarios(world);
outboxScenarios(world);

test("each chat of a session is listed, and gets only its own messages", async () => {
  const { chat, broker, channel } = await openChat(world);
  const sibling = await chat.sibling();
  const second = await broker.open(await world.chatpipe.idOf(sibling.uuid));
  const work = await chat.occupy();
  const held = await sendHeld(world, channel, "busy");
  const { text } = await deliver(world, second);
  assert.ok(text.includes(sibling.tag) && !text.includes(chat.tag));
  work.release();
  assert.ok(!(await arrivesOnce(world, channel, held)).text.includes(sibling.tag));

  await world.driver.client.call("disposeChat", sibling.channel);
  assert.equal((await until("the channel to close", () => broker.closed[0])).chat.id, second.id);
  await deliver(world, channel);
});

test("autopilot, assisted approval, the global setting and a catch-all rule count as auto-approve", async () => {
  const { chat, channel } = await openChat(world);
  const setGlobal = (on) => chat.act({ type: "root/configChanged", config: { globalAutoApproveEnabled: on } }, ROOT_CHANNEL);
  const setRules = (rules) => chat.act({ type: "root/configChanged", config: { terminalAutoApproveRules: rules } }, ROOT_CHANNEL);
  for (const set of [
    (on) => chat.configure({ mode: on ? "autopilot" : "plan" }),
    (on) => chat.configure({ autoApprove: on ? "assisted" : "default" }),
    setGlobal,
    (on) => setRules(on ? { "/.*/": true } : { "/.*/": false, ls: true, "/^git(?! push)/i": { approve: true } }),
  ]) {
    await set(true);
    await channel.holds("autoApprove");
    await set(false);
    await channel.holds(null);
  }
});

test("nothing is handed over while the agent awaits the user's answer", async () => {
  const { chat, channel } = await openChat(world);
  const ask = unique("ask");
  world.model.script(ask, { tool: "ask_user", input: { question: "Which one?", choices: ["this", "that"] } });
  await chat.say(ask);
  const text = await sendHeld(world, channel, "needsInput");
  const { request } = (await chat.state()).activeTurn.responseParts.find(({ kind }) => kind === "inputRequest");
  await chat.act({ type: "chat/inputCompleted", requestId: request.id, response: "decline" });
  await arrivesOnce(world, channel, text);
});

test("a steer that Stop overtakes reaches the model once, or is reported", async () => {
  const { chat, channel } = await openChat(world, {}, { allowSteering: ["e2e"] });
  const text = unique("steer");
  const work = await chat.occupy();
  await channel.holds("busy");
  await channel.inject({ text, mode: "steering" });
  await chat.pendingSteer(text);
  await chat.stop();
  work.release();
  await chat.turn();
  const { review } = await channel.drained();
  const copies = (await chat.turn()).text.split(`---\n${text}\n---`).length - 1;
  assert.ok(copies === 1 || (copies === 0 && review[0]?.review === "uncertain"), `${copies} copies`);
});

test("the caller id is the one that the chat's commands get, and a fork does not inherit it", async () => {
  const { chat, broker, channel } = await openChat(world, {}, { callers: true });
  const ask = unique("ask");
  world.model.script(ask, world.driver.shellCall("printenv COPILOT_AGENT_SESSION_ID > caller-id"));
  await chat.say(ask);
  await chat.approve();
  await chat.idle();
  const env = { COPILOT_AGENT_SESSION_ID: readFileSync(path.join(chat.folder, "caller-id"), "utf8").trim() };
  const send = (text) => world.chatpipe.run(["send", "--caller", "--client", "e2e", "--wait", text], { env });
  const text = unique("note");
  assert.equal((await send(text)).code, 0);
  await arrivesOnce(world, channel, text);

  const fork = await chat.fork();
  await channel.control("revoke");
  const forked = await broker.open(await world.chatpipe.idOf(fork.uuid), { callers: true });
  await forked.holds(null);
  assert.notEqual((await send(unique("astray"))).code, 0);
});

test("a restarted host gets nothing until somebody has signed in", async () => {
  const { chat, channel } = await openChat(world);
  await world.driver.interrupt();
  const text = await sendHeld(world, channel, "notReady");
  await world.driver.resume();
  assertSameSetUp(await arrivesOnce(world, channel, text), chat.first);
});

test("a turn that a restart interrupts is uncertain, and holds the next until the user says so", async () => {
  const { chat, channel } = await openChat(world, { agent: "restricted" });
  const text = unique("note");
  const answer = world.model.hold(text);
  const sending = assert.rejects(channel.inject({ text, wait: "delivered" }), { code: -32013 });
  await answer.arrived();
  await chat.stored(text);
  await world.driver.interrupt();
  await world.driver.resume();
  await sending;
  const next = await sendHeld(world, channel, "failed");
  await channel.control("deliverNow");
  assertSameSetUp(await arrivesOnce(world, channel, next), chat.first);
});

test("a chat whose custom agent has gone is not woken with every tool", async () => {
  const { chat, channel } = await openChat(world, { agent: "restricted" });
  const file = path.join(chat.folder, ".github/agents/restricted.agent.md");
  const aside = path.join(world.vscode.scratch, "restricted.agent.md");
  renameSync(file, aside);
  const text = await sendHeld(world, channel, "notReady").finally(() => renameSync(aside, file));
  assertSameSetUp(await arrivesOnce(world, channel, text), chat.first);
});

test("a wrong token and an unknown chat each say what to do", async () => {
  const { chatpipe, driver } = world;
  const chat = await driver.newChat();
  const id = await chatpipe.idOf(chat.uuid);
  const { pipe } = await chatpipe.open(id);
  const refused = await chatpipe.run(["send", "hello"], { env: { CHATPIPE_PIPE: pipe, CHATPIPE_TOKEN: "wrong" } });
  assert.notEqual(refused.code, 0);
  assert.match(refused.stderr, /CHATPIPE_TOKEN/);
  assert.equal(chat.requests().length, 1);

  for (const unknown of [id.replace(chat.uuid, crypto.randomUUID()), `${id}+${crypto.randomUUID()}`]) {
    const { code, stderr } = await chatpipe.run(["open", unknown, ...chatpipe.places]);
    assert.notEqual(code, 0);
    assert.match(stderr, /no such chat.*chatpipe sessions/s);
  }
});

soakScenario(world);
