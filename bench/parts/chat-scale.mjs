// How the cost on real VS Code grows with a chat's history, a message's size and the channels.

import assert from "node:assert/strict";

import { unique } from "../../e2e/drivers/chat.mjs";
import { CHATPIPE } from "../../e2e/harness/programs.mjs";
import { idleCpu, residentBytes } from "./baselines.mjs";
import { LIFTED } from "./console.mjs";
import { calls, command, injects } from "./load.mjs";
import { logText } from "./logs.mjs";
import { UNITS, interleave, timed } from "./table.mjs";

/** One chat at 50 turns and then at 500. The bare call shows how much of the growth is VS Code's. */
export async function measureHistory(table, host) {
  const chat = await host.driver.newChat();
  const id = await host.chatpipe.idOf(chat.uuid);
  let turns = 1;
  const at = async (size) => {
    await host.grow(chat, size - turns);
    const { open } = await interleave(3, {
      async open() {
        const broker = host.chatpipe.broker();
        await broker.rpc.call("state");
        const ms = await timed(() => broker.rpc.call("open", { chat: id }));
        await host.chatpipe.stop();
        return ms;
      },
    });
    const channel = await host.open(chat);
    turns = size;
    const toModel = (send) => async () => {
      const text = unique("long");
      const ms = await host.timeToModel(text, () => send(text));
      await host.settle(chat, channel);
      turns += 1;
      return ms;
    };
    const sends = await interleave(3, { ours: toModel(channel.inject), bare: toModel((text) => host.bareCall(chat, text)) });
    const memory = residentBytes(channel.broker.child);
    await host.chatpipe.stop();
    return { open, memory, ...sends };
  };
  const [small, large] = [await at(50), await at(500)];
  const sizes = "50, 500 turns";
  table.growth("Open a chat", sizes, small.open, large.open);
  table.growth("Broker memory", sizes, small.memory, large.memory, { unit: UNITS.bytes });
  table.growth("Send to model", sizes, small.ours, large.ours);
  table.growth("Send to model, bare call", sizes, small.bare, large.bare);
}

export async function measureSizes(table, host) {
  const chat = await host.driver.newChat();
  const channel = await host.open(chat);
  const send = (bytes) => async () => {
    const end = unique("end");
    const text = `${logText(bytes - end.length)}${end}`;
    const ms = await host.timeToModel(end, () => channel.inject(text));
    await host.settle(chat, channel);
    return ms;
  };
  const { small, large } = await interleave(3, { small: send(26_214), large: send(256 << 10) });
  table.growth("Send to model", "26, 256 KiB", small, large);
  await host.chatpipe.stop();
}

/** One broker with 10 channels and then with 100. */
export async function measureChannels(table, host) {
  const env = { HOME: host.vscode.home, CHATPIPE_STATE_DIR: host.chatpipe.stateDir };
  const uuids = [];
  const at = async (count) => {
    while (uuids.length < count) uuids.push((await host.quickChat()).uuid);
    await host.chatpipe.idOf(uuids.at(-1));
    const run = (name) => command([CHATPIPE, name, "--json", ...host.vscode.flags], { env, runs: 3 });
    const [sessions, doctor] = [await run("sessions"), await run("doctor")];
    const ids = uuids.map((uuid) => JSON.parse(sessions.stdout).find(({ id }) => id.includes(uuid)).id);

    const broker = host.chatpipe.broker();
    const call = (method, params) => broker.rpc.call(method, params);
    await call("pause", { paused: true });
    const credentials = [];
    const open = await timed(async () => {
      for (const chat of ids) credentials.push(await call("open", { chat, allowAll: true, limits: LIFTED }));
    });
    const [[idle], memory] = [await idleCpu(broker.child), residentBytes(broker.child)];
    const { state } = await interleave(10, { state: () => timed(async () => assert.equal((await call("state")).channels.length, count)) });
    const ack = await calls({ ...injects(credentials[0], { topic: "build" }), rounds: 1000 });
    await host.chatpipe.stop();

    const { rpc } = host.chatpipe.broker();
    const { stored } = await interleave(30, { stored: () => timed(async () => assert.ok((await rpc.call("storedChats")).length >= count)) });
    await host.chatpipe.stop();
    return { sessions: sessions.times, doctor: doctor.times, open, idle, memory, state, ack, stored };
  };
  const [small, large] = [await at(10), await at(100)];
  const row = (measure, key, options) => table.growth(measure, "10, 100 chats", small[key], large[key], options);
  row("`sessions`", "sessions");
  row("`doctor`", "doctor");
  row("Open them all", "open");
  row("The broker's state", "state");
  row("Acknowledgement on one", "ack", { job: 1 });
  row("Broker memory", "memory", { unit: UNITS.bytes });
  row("CPU in 3 idle seconds", "idle");
  row("List them after a crash", "stored");
}
