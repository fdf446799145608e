// The example MCP servers, with no credential, under a real chat of either kind.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { unique } from "../drivers/chat.mjs";
import { Chatpipe, until, write } from "../harness/index.mjs";

const FLAGS = ["--callers", ...["tests", "reminders", "files"].flatMap((client) => ["--allow", client])];

/** Has the model call a tool, lets the turn end, and returns the tool's answer. */
async function callTool({ model }, activityOf, chat, name, input) {
  // On a busy machine a server may not be ready yet, and then the turn ends without asking.
  for (let attempt = 1; ; attempt++) {
    const prompt = unique("call");
    model.script(prompt, ({ tools }) => ({ tool: tools.find((tool) => tool.endsWith(name)) ?? name, input }));
    await chat.say(prompt);
    await model.received(prompt);
    await until("the tool to ask or the turn to end", async () => (await activityOf(chat)) !== "busy");
    if ((await activityOf(chat)) === "asking") {
      await chat.approve();
      const answer = await model.received(({ text, fresh }) => text.includes(prompt) && fresh[0]?.role === "tool");
      await chat.idle();
      return answer.latest;
    }
    const reason = `${name} was not reached: ${chat.requests().at(-1).latest}`;
    assert.ok(attempt < 5, reason);
    console.log(reason);
  }
}

/** Waits for the notification with `text`, and asserts that it woke `chat` alone, once. */
async function woken({ model }, chat, label, text) {
  const isWake = ({ latest }) => latest.includes(`[${label} notification: `) && latest.includes(text);
  const request = await model.received(isWake);
  assert.ok(request.text.includes(chat.tag), "another chat was woken");
  await chat.idle();
  assert.equal(model.matching(isWake).length, 1);
  return request;
}

/** `activityOf(chat)` is "asking" for a tool's approval, "busy" or "idle". */
export function mcpScenarios(world, activityOf) {
  const call = (...args) => callTool(world, activityOf, ...args);

  test("unconfigured MCP servers wake the chat that called, and no other", async (t) => {
    const { driver, chatpipe, vscode } = world;
    // The world's own processes end after each subtest, and these must not.
    const opener = new Chatpipe(chatpipe.home, chatpipe.places);
    t.after(() => opener.stop());
    const openChat = async () => {
      const chat = await driver.newChat();
      await opener.open(await opener.idOf(chat.uuid), FLAGS);
      return chat;
    };
    const chats = [await openChat(), await openChat(), await driver.newChat()];
    const [first, second, unopened] = chats;
    const newFile = () => path.join(vscode.folder, unique("file"));

    await t.test("Python: each result goes to its caller, and an unopened chat is told why not", async () => {
      const [one, two] = [newFile(), newFile()];
      assert.match(await call(first, "start_tests", { target: one }), /have started/);
      assert.match(await call(second, "start_tests", { target: two }), /have started/);
      const refusal = await call(unopened, "start_tests", { target: newFile() });
      assert.match(refusal, /not started: the chat that called is not open.*--callers/s);
      for (const [chat, file] of [[first, one], [second, two]]) {
        const output = unique("output");
        write(`${file}.part`, output);
        renameSync(`${file}.part`, file);
        assert.match((await woken(world, chat, "tests", output)).latest, /failed with exit code 1/);
      }
    });

    await t.test("Rust: a reminder comes back to its chat", async () => {
      const note = unique("note");
      assert.match(await call(second, "remind_me", { seconds: 1, note }), /is set/);
      await woken(world, second, "reminders", `Reminder: ${note}`);
      assert.match(await call(unopened, "remind_me", { seconds: 0, note }), /No reminder is set.*--callers/s);
    });

    await t.test("TypeScript, through chatpipe mcp: a channel notification wakes its caller", async () => {
      const [one, two] = [newFile(), newFile()];
      assert.match(await call(first, "await_file", { path: one }), /Waiting/);
      assert.match(await call(second, "await_file", { path: two }), /Waiting/);
      for (const [chat, file] of [[first, one], [second, two]]) {
        write(file, "");
        const { latest } = await woken(world, chat, "files", `The file is there: ${file}`);
        assert.ok(latest.includes(`channel meta: ${JSON.stringify({ path: file })}`), latest);
      }
    });

    const wakes = (chat) => chat.requests().filter(({ latest }) => latest.includes(" notification: ")).length;
    assert.deepEqual(chats.map(wakes), [2, 3, 0]);
  });
}
