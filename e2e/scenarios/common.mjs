// Steps that the scenarios share.

import assert from "node:assert/strict";

import { unique } from "../drivers/chat.mjs";

/** Makes a chat with these choices and opens it in a new broker. Returns once it is free. */
export async function openChat({ driver, chatpipe }, choices = {}, options = {}) {
  const chat = await driver.newChat(choices);
  const broker = chatpipe.broker();
  const channel = await broker.open(await chatpipe.idOf(chat.uuid), options);
  await channel.holds(null);
  return { chat, broker, channel };
}

/** Sends a message, waits until the chat has dealt with it, and returns what the model received. */
export async function deliver({ model }, channel, message = {}) {
  const { text = unique("note") } = message;
  assert.equal((await channel.inject({ ...message, text, wait: "delivered" })).status, "delivered");
  await channel.drained();
  return model.matching(text).at(0) ?? assert.fail(`the model never received ${text}`);
}

/** Sends a message that must be held for `reason`, and returns its text. */
export async function sendHeld({ model }, channel, reason) {
  const text = unique("held");
  await channel.holds(reason);
  assert.equal((await channel.inject(text)).queued, true);
  await channel.until(`${text} to be held`, ({ held }) => held.some((it) => it.summary === text && it.hold === reason));
  assert.deepEqual(model.matching(text), []);
  return text;
}

/** Waits for a held message, checks that it came once, and returns what the model received. */
export async function arrivesOnce({ model }, channel, text) {
  const request = await model.received(text);
  await channel.drained();
  assert.equal(model.matching(text).length, 1);
  return request;
}

/** Checks that our turn ran as the user's own did. */
export function assertSameSetUp(ours, users) {
  assert.equal(ours.model, users.model);
  assert.deepEqual(ours.tools, users.tools);
  for (const words of ["PROJECT-INSTRUCTIONS", "RESTRICTED-AGENT-PROMPT"]) {
    assert.equal(ours.text.includes(words), users.text.includes(words), words);
  }
}
