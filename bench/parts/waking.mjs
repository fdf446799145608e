// The measures that both kinds of chat share: chatpipe beside the bare host, in the same chat.

import assert from "node:assert/strict";

import { unique } from "../../e2e/drivers/chat.mjs";
import { footprint, startNodeServer } from "./baselines.mjs";
import { UNITS, interleave } from "./table.mjs";

const BURST = 100;

export async function measureWaking(table, scratch, host, { rounds }) {
  const { driver, model } = host;
  /** A new chat with a broker of its own, and the two ways to send to it. */
  const open = async () => {
    const chat = await driver.newChat();
    const channel = await host.open(chat);
    const bare = (text, options) => host.bareCall(chat, text, options);
    return { chat, channel, ways: { ours: (text) => channel.inject(text), bare } };
  };
  const occupy = async ({ chat, channel }) => {
    const work = await chat.occupy();
    await channel.holds("busy");
    return work;
  };

  const opened = await open();
  const { chat, channel, ways } = opened;
  const bothWays = (count, sample) => interleave(count, { ours: () => sample(ways.ours), bare: () => sample(ways.bare) });

  const free = await bothWays(rounds, async (send) => {
    const text = unique("free");
    const ms = await host.timeToModel(text, () => send(text));
    assert.deepEqual((await model.received(text)).tools, chat.first.tools);
    await host.settle(chat, channel);
    return ms;
  });
  table.compare("Send to model, free chat", free.ours, "bare call", free.bare, { times: 1.05, plus: 1 });

  const held = await bothWays(rounds / 2, async (send) => {
    const [text, work] = [unique("held"), await occupy(opened)];
    await send(text, { busy: true });
    const readGap = await host.watchGap(chat);
    const toModel = await host.timeToModel(text, () => work.release());
    const gap = await readGap();
    await host.settle(chat, channel);
    return { gap, toModel };
  });
  table.compare("End of a turn to hand-over", held.ours.gap, "host's queue", held.bare.gap, { times: 2, plus: 2 });
  table.compare("Model's answer to next request", held.ours.toModel, "host's queue", held.bare.toModel);

  await footprint(table, channel.broker.child, await startNodeServer(scratch));
  await host.chatpipe.stop();

  const burst = async (way) => {
    const opened = await open();
    const [prefix, work] = [unique("burst"), await occupy(opened)];
    const texts = Array.from({ length: BURST }, (_, n) => `${prefix} ${n} failed`);
    for (const text of texts) await opened.ways[way](text, { busy: true });
    work.release();
    for (const text of texts) await model.received(text);
    await host.settle(opened.chat, opened.channel);
    await host.chatpipe.stop();
    const sizes = model.matching(prefix).map(({ body }) => Buffer.byteLength(JSON.stringify(body)));
    return { requests: sizes.length, bytes: sizes.reduce((sum, size) => sum + size) };
  };
  const [ours, bare] = [await burst("ours"), await burst("bare")];
  const measure = `${BURST} messages during a turn`;
  table.compare(`${measure}: requests`, ours.requests, "host's queue", bare.requests, { plus: 1, unit: UNITS.count });
  table.compare(`${measure}: bytes`, ours.bytes, "host's queue", bare.bytes, { times: 1 / 50, unit: UNITS.bytes });
}
