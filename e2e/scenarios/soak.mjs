// Eight senders keep sending while the broker, the page and the host are killed at random.
//
// E2E_SOAK_MESSAGES sets the size, E2E_SOAK_PER_ROUND how far apart the faults are, and
// E2E_SOAK_SEED their order and timing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { unique } from "../drivers/chat.mjs";
import { connect, until } from "../harness/index.mjs";

const MESSAGES = Number(process.env.E2E_SOAK_MESSAGES ?? 320);
const SENDERS = Array.from({ length: 8 }, (_, index) => `sender${index}`);

/** A round has one fault, and this many messages from each sender. */
const PER_ROUND = Number(process.env.E2E_SOAK_PER_ROUND ?? 8);

function seeded(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** Sends numbered messages, and repeats one under the same id until it has an answer. */
class Sender {
  sent = [];

  constructor(name, credential) {
    Object.assign(this, { name, credential });
  }

  async send() {
    const text = `soak ${this.name} ${this.sent.length}`;
    await until(`an answer to ${text}`, async () => {
      try {
        this.client ??= await connect(this.credential, this.name);
        return await this.client.inject({ text, id: text });
      } catch (error) {
        if (error.data) throw error;
        this.client = undefined;
      }
    });
    this.sent.push(text);
  }
}

/** For each message, in the order that the model first saw them, the markers that it came under. */
function sightings(requests) {
  const markers = new Map();
  for (const request of requests) {
    for (const [, marker, text] of request.text.matchAll(/^--- begin (\w+).*\n(soak \w+ \d+)$/gm)) {
      markers.set(text, (markers.get(text) ?? new Set()).add(marker));
    }
  }
  return markers;
}

export function soakScenario(world) {
  test(`a soak of ${MESSAGES} messages loses none in silence and doubles none`, async (t) => {
    const { driver, chatpipe, model, vscode } = world;
    const random = seeded(Number(process.env.E2E_SOAK_SEED ?? 1));
    const chat = await driver.newChat({ agent: "restricted" });
    const id = await chatpipe.idOf(chat.uuid);
    const options = { name: unique("soak"), token: unique("token"), allow: SENDERS, resume: true, limits: { wakeBudget: 0 } };
    let channel = await chatpipe.broker().open(id, options);
    const senders = SENDERS.map((name) => new Sender(name, channel.credential));
    t.after(model.script("soak sender", () => sleep(random() * 150), Infinity));

    const faults = {
      async broker() {
        await channel.broker.child.kill();
        channel = await chatpipe.broker().open(id, options);
      },
      async host() {
        await driver.interrupt();
        await driver.resume();
      },
      // A Local chat's host is its page.
      page: () => (driver.kind === "local" ? faults.host() : vscode.window.reload()),
    };

    /** Waits for the outbox to empty, and speaks as the user where a fault has left a broken turn. */
    async function settle() {
      for (;;) {
        const broken = ({ hold }) => hold === "failed" || hold === "stopped";
        const state = await channel.until("the outbox", (it) => broken(it) || (!it.hold && it.held.length === 0));
        if (!broken(state)) return state;
        await chat.turn();
      }
    }

    const perSender = Math.ceil(MESSAGES / SENDERS.length);
    const rounds = Math.ceil(perSender / PER_ROUND);
    const counts = { broker: 0, host: 0, page: 0 };
    const memory = [];
    for (let round = 0; round < rounds; round++) {
      // Each fault comes at least once. One broker lives through the last third, to show any growth.
      const calm = round >= (rounds * 2) / 3;
      const kinds = calm ? ["host", "page"] : Object.keys(faults);
      const kind = Object.keys(faults)[round] ?? kinds[Math.floor(random() * kinds.length)];
      const sending = senders.map(async (sender) => {
        while (sender.sent.length < Math.min(perSender, (round + 1) * PER_ROUND)) {
          await sleep(random() * 200);
          await sender.send();
        }
      });
      await Promise.all([...sending, sleep(random() * 700).then(faults[kind])]);
      counts[kind] += 1;
      await settle();
      if (kind === "broker") memory.length = 0;
      memory.push(channel.broker.child.residentKb());
    }

    const { review } = await settle();
    const reported = new Set(review.map((message) => message.id));
    const seen = sightings(chat.requests());
    const sent = senders.flatMap((sender) => sender.sent);
    const lost = sent.filter((text) => !seen.has(text) && !reported.has(text));
    const doubled = sent.filter((text) => seen.get(text)?.size > 1);
    const unseen = sent.filter((text) => !seen.has(text));
    t.diagnostic(`${sent.length} sent, ${chat.requests().length} model requests, faults ${JSON.stringify(counts)}`);
    t.diagnostic(`${lost.length} lost, ${doubled.length} doubled, ${review.length} uncertain (${unseen.length} never reached the model)`);
    t.diagnostic(`the last broker's memory after each round, in kB: ${memory.join(" ")}`);

    assert.deepEqual({ lost, doubled }, { lost: [], doubled: [] });
    assert.deepEqual(review.filter((message) => message.review !== "uncertain"), []);
    assert.ok(seen.size > sent.length / 2, "most messages arrive without the user's help");
    for (const sender of senders) {
      const arrived = [...seen.keys()].filter((text) => text.includes(sender.name));
      assert.deepEqual(arrived, sender.sent.filter((text) => seen.has(text)));
    }
    for (const { tools } of model.matching("soak sender")) assert.deepEqual(tools, chat.first.tools);
    assert.ok(memory.at(-1) - memory[0] < 16 * 1024, `memory grew: ${memory}`);
  });
}
