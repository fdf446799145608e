// Growth of everything that needs no VS Code: each feature small, and at ten times that size.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdtempSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";

import { unique } from "../../e2e/drivers/chat.mjs";
import { CHATPIPE, Chatpipe, connect, write } from "../../e2e/harness/index.mjs";
import { NODE_SERVER, residentBytes } from "../parts/baselines.mjs";
import { ConsoleChat, LIFTED } from "../parts/console.mjs";
import { calls, command, injects, notice, request, shell } from "../parts/load.mjs";
import { LAST_LINE, logFile, logText, png } from "../parts/logs.mjs";
import { UNITS, interleave, timed } from "../parts/table.mjs";

export const title = "Growth: the broker and the command line";

const TEXT_BYTES = [26_150, 261_500];

export async function measure(table, scratch) {
  /** Adds a row. `prepare(size)` returns the function that takes a sample at that size. */
  const grow = async (measure, label, sizes, prepare, options) => {
    const { small, large } = await interleave(3, { small: await prepare(sizes[0]), large: await prepare(sizes[1]) });
    table.growth(measure, label, small, large, { job: sizes[1] / sizes[0], ...options });
  };
  const chat = await ConsoleChat.open(scratch);
  await messages(grow, chat);
  await streams(grow, chat);
  await outbox(table, scratch);
  await listings(grow, scratch);
}

async function messages(grow, chat) {
  const rounds = 10;
  const deliver = (params) => () =>
    chat.free(rounds, () => calls({ ...injects(chat, { wait: "delivered", ...params() }), expect: '"delivered"', rounds }));
  const send = (script, args) => async () =>
    (await chat.free(rounds, () => shell(`"$1" send ${script} --id $$`, [CHATPIPE, ...args], { env: chat.env, runs: rounds }))).times;

  const texts = (measure, prepare) => grow(measure, "26, 256 KiB", TEXT_BYTES, (bytes) => prepare(logText(bytes)));
  await texts("Text, wire", (log) => deliver(() => ({ text: notice() + log })));
  await texts("Steering text, wire", (log) => deliver(() => ({ text: notice() + log, mode: "steering" })));
  await texts("Terminal attachment, wire", (text) => deliver(() => ({ attachedContext: [{ kind: "terminal", name: "build", text }] })));
  await texts("Text, `send`", (log) => send('--tail 256KiB < "$2"', [write(path.join(chat.folder, unique("log")), log)]));
  await texts("UTF-16 text, `send`", (log) =>
    send('--tail 256KiB < "$2"', [write(path.join(chat.folder, unique("log")), Buffer.from(`\uFEFF${log}`, "utf16le"))]),
  );

  const images = (measure, prepare) => grow(measure, "0.6, 6 MB", [6e5, 6e6], (bytes) => prepare(png(bytes)));
  await images("Image, wire", (image) =>
    deliver(() => ({ attachedContext: [{ kind: "image", mimeType: "image/png", data: image.toString("base64") }] })),
  );
  await images("Image, `send`", (image) => send('shot --attach "$2"', [write(path.join(chat.folder, `${unique("shot")}.png`), image)]));
  await grow("File attachments, wire", "2, 16 files", [2, 16], (length) => {
    const attachedContext = Array.from({ length }, () => ({ kind: "file", path: write(path.join(chat.folder, unique("file")), "x") }));
    return deliver(() => ({ attachedContext }));
  });

  const onEach = (clients) => () => chat.held(clients * 4, () => calls({ ...injects(chat), clients, rounds: 4 }));
  await grow("One message among many connections", "25, 250 connections", [25, 250], onEach, { job: 1 });
}

async function streams(grow, chat) {
  const files = { 10: logFile(chat.folder, 10), 100: logFile(chat.folder, 100) };
  const through = (script) => (size) => async () => {
    const { times } = await shell(script, [CHATPIPE, files[size]], { env: chat.env });
    await chat.arrivalOf(LAST_LINE);
    return times;
  };
  await grow("`run`", "10, 100 MB", [10, 100], through('"$1" run --id $$ -- cat "$2" > /dev/null'));
  await grow("`send --follow`", "10, 100 MB", [10, 100], through('cat "$2" | "$1" send --follow'));

  await grow("Tool call, `mcp`", "26, 256 KiB", TEXT_BYTES, (bytes) => {
    const call = request("tools/call", { name: "build", arguments: { log: logText(bytes) } });
    return () => calls({ server: { stdio: [CHATPIPE, "mcp", "--", ...NODE_SERVER] }, request: call, rounds: 30, env: chat.env });
  });
  await grow("Channel events, `mcp`", "20, 200 events", [20, 200], (length) => async () => {
    const event = () => JSON.stringify({ jsonrpc: "2.0", method: "notifications/claude/channel", params: { content: unique("event") } });
    const events = write(path.join(chat.folder, "events"), `${Array.from({ length }, event).join("\n")}\n`);
    const relay = () => command([CHATPIPE, "mcp", "--client", "bench", "--", "cat", events], { env: chat.env });
    return (await chat.free(length, relay)).times;
  });
}

/** The control protocol, as the extension uses it, over an outbox that is a tenth full and full. */
async function outbox(table, scratch) {
  const at = (count) => async () => {
    const chatpipe = new Chatpipe(mkdtempSync(path.join(scratch, "outbox-")), ["--console"]);
    const times = {};
    const time = async (name, action) => (times[name] = await timed(action));
    const open = async (broker, resume) => {
      await broker.rpc.call("pause", { paused: true });
      const { chats } = await broker.rpc.call("listChats");
      let channel;
      await time("open", async () => (channel = await broker.open(chats[0].id, { allowAll: true, resume, limits: LIFTED })));
      return channel;
    };

    let channel = await open(chatpipe.broker(), false);
    await fill(channel.credential, count - 1);
    times.topic = await calls({ ...injects(channel.credential, { topic: "build" }), rounds: 300 });
    const { held } = await channel.state();
    assert.equal(held.length, count);
    const repeat = injects(channel.credential, { text: "again", id: "again", topic: "build" });
    await calls({ ...repeat, rounds: 1 });
    times.repeat = await calls({ ...repeat, expect: '"duplicate"', rounds: 300 });
    await time("state", () => channel.state());
    times.view = [];
    for (const { key } of held.slice(0, 20)) times.view.push(await timed(() => channel.control("view", { message: key })));
    times.memory = residentBytes(channel.broker.child);

    await chatpipe.stop();
    const broker = chatpipe.broker();
    await broker.rpc.call("state");
    await time("stored", async () => assert.equal((await broker.rpc.call("storedChats"))[0].leftovers.length, count));
    channel = await open(broker, true);
    await time("deliver", async () => {
      const { promise, resolve } = Promise.withResolvers();
      let left = count;
      broker.rpc.onNotification = (method, turn) => method === "turn" && (left -= turn.messages.length) === 0 && resolve();
      await Promise.all([promise, broker.rpc.call("pause", { paused: false })]);
    });
    await channel.drained();

    await broker.rpc.call("pause", { paused: true });
    await fill(channel.credential, count);
    await time("rotate", () => channel.control("rotate"));
    const messages = (await channel.state()).review.map(({ key }) => key);
    assert.equal(messages.length, count);
    await time("discard", () => channel.control("discard", { messages }));
    assert.deepEqual((await channel.state()).review, []);
    await chatpipe.stop();
    return times;
  };
  const { small, large } = await interleave(3, { small: at(200), large: at(2000) });
  const row = (measure, key, options) => table.growth(measure, "200, 2,000 held", small[key], large[key], options);
  row("Replace by `topic`, wire", "topic", { job: 1 });
  row("Repeat an `id`, wire", "repeat", { job: 1 });
  row("View one message", "view", { job: 1 });
  row("The broker's state", "state");
  row("Broker memory", "memory", { unit: UNITS.bytes });
  row("List the leftovers after a crash", "stored");
  row("Reopen with the leftovers", "open");
  row("Deliver them all", "deliver");
  row("Rotate the token", "rotate");
  row("Discard them all", "discard");
}

/** Adds `count` held messages. No client may take all the room, so each takes half of what is left. */
async function fill(credential, count) {
  for (let left = count; left > 0; left = Math.floor(left / 2)) {
    const client = await connect(credential, unique("filler"));
    await Promise.all(Array.from({ length: Math.ceil(left / 2) }, () => client.inject(notice())));
    client.close();
  }
}

async function listings(grow, scratch) {
  await grow("`sessions`", "500, 5,000 stored chats", [500, 5000], (count) => {
    const words = [CHATPIPE, "sessions", "--json", "--user-data-dir", storedChats(scratch, count)];
    return async () => {
      const { times, stdout } = await command(words, { env: { HOME: scratch }, runs: 3 });
      assert.equal(JSON.parse(stdout).length, count);
      return times;
    };
  });

  const chats = {};
  for (const count of [5000, 50_000]) {
    const chat = (chats[count] = await ConsoleChat.open(scratch));
    await chat.free(1, () => calls({ ...injects(chat, { id: "first" }), rounds: 1 }));
    await chat.held(1, () => calls({ ...injects(chat, { topic: "build" }), depth: 100, rounds: count / 100 }));
  }
  const log = (flags, wanted) => (count) => async () => {
    const { times, stdout } = await command([CHATPIPE, "log", ...flags], { env: chats[count].env, runs: 3 });
    assert.match(stdout, wanted);
    return times;
  };
  const history = ["5,000, 50,000 past messages", [5000, 50_000]];
  await grow("`log`, the newest entries", ...history, log([], /delivered/), { job: 1 });
  await grow("`log --id`", ...history, log(["--id", "first"], /id="first"/));
  const ack = (count) => () => chats[count].held(200, () => calls({ ...injects(chats[count]), rounds: 200 }));
  await grow("Stored acknowledgement", ...history, ack, { job: 1 });

  await grow("`debug-port on`", "100, 1,000 lines", [100, 1000], (length) => async () => {
    const lines = Array.from({ length }, (_, n) => `"switch-${n}": true, // a comment\n`);
    const file = write(path.join(scratch, "argv.json"), `{\n${lines.join("")}}\n`);
    const { times, stdout } = await command([CHATPIPE, "debug-port", "on", "--json", "--argv-json", file], { env: { HOME: scratch } });
    assert.equal(JSON.parse(stdout).changed, true);
    return times;
  });
}

/** A user data folder as desktop VS Code leaves it, with 50 Local chats in each workspace. */
function storedChats(scratch, count) {
  const folder = mkdtempSync(path.join(scratch, "data-"));
  for (let number = 0; number < count / 50; number++) {
    const workspace = path.join(folder, "User/workspaceStorage", `w${number}`);
    write(path.join(workspace, "workspace.json"), { folder: `file:///projects/${number}` });
    const entries = {};
    for (const sessionId of Array.from({ length: 50 }, () => randomUUID())) {
      write(path.join(workspace, "chatSessions", `${sessionId}.jsonl`), "{}\n");
      entries[sessionId] = { sessionId, title: "Fix the build", lastMessageDate: Date.now(), initialLocation: "panel" };
    }
    const database = new DatabaseSync(path.join(workspace, "state.vscdb"));
    database.exec("PRAGMA synchronous = OFF; CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)");
    database.prepare("INSERT INTO ItemTable VALUES (?, ?)").run("chat.ChatSessionStore.index", JSON.stringify({ version: 1, entries }));
    database.close();
  }
  return folder;
}
