// The whole life of a channel, through the UI. Every kind of chat must pass it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";

import { unique } from "../drivers/chat.mjs";
import { until } from "../harness/index.mjs";
import { proc } from "../harness/process.mjs";
import { accepted, brokers, paste, send } from "./setup.mjs";

/** A new chat with a title of its own, shown in the chat view. */
export async function newChat({ driver }, title = unique("Topic")) {
  const chat = Object.assign(await driver.newChat(), { title });
  await chat.rename(title);
  await chat.show();
  return chat;
}

export function journey(world) {
  test("open, send, approve, hold, deliver now, rotate, reload, reopen and revoke", async () => {
    const { ui, model, vscode } = world;
    const chat = await newChat(world);
    await ui.showTree();

    // Open, and copy the credential.
    await ui.startOpening(chat);
    await ui.enter();
    const lines = await ui.copy("Copy Lines for sh");
    const first = await ui.credential();
    assert.match(first.token, /^[0-9a-f]{64}$/);
    await ui.statusIs("1 open");

    // A new sender waits for approval, then its message becomes a system row.
    assert.equal((await accepted(world, first, "build 41 failed\nsecond line")).status, "awaitingApproval");
    await ui.statusIs("1 open · 1 held · 1 to approve");
    assert.deepEqual(model.matching("build 41"), []);
    await ui.press("Allow “ci” to send", "Allow for Now");
    assert.match((await model.received("build 41 failed")).latest, /\[ci notification: build 41 failed\]/);
    assert.equal((await vscode.window.row("ci: build 41 failed")).system, true);
    await ui.statusIs("1 open");
    await ui.row("Delivered").waitFor();
    await ui.click(ui.row("build 41 failed"), ui.editor.getByText("second line"));

    // The copied lines work as they are, and their question outlives its toast.
    await paste(world, lines);
    await ui.notice("Allow “chatpipe-send” to send");
    await ui.tidy();
    await ui.status.click();
    await ui.confirm("Hello from sh", "Always");
    await model.received("Hello from sh");
    await ui.row("chatpipe-send", "always allowed").waitFor();
    await chat.idle();

    // A busy chat holds, and after Stop only the user lets a message go.
    const work = await chat.occupy();
    await ui.row(chat.title, "chat is busy").waitFor();
    await accepted(world, first, "wanted news");
    await accepted(world, first, "stale news");
    await ui.row("chat is busy", "wanted news").waitFor();
    await ui.statusIs("1 open · 2 held");
    await chat.stop();
    work.release();
    await ui.act(ui.row("you stopped the chat", "stale news"), "Discard");
    await ui.statusIs("1 open · 1 held");
    await ui.act(ui.row("you stopped the chat", "wanted news"), "Deliver Now");
    await model.received("wanted news");
    await chat.idle();
    await ui.statusIs("1 open");

    // Rotating kills the old token and the approvals.
    await ui.menu(ui.row(chat.title), "Rotate Token");
    await ui.choose("Generate a Token");
    const second = await ui.credential();
    assert.notEqual(second.token, first.token);
    assert.notEqual((await send(world, first, "old token")).code, 0);
    await ui.act(ui.row(chat.title), "Pause");
    await ui.row(chat.title, "paused").waitFor();
    assert.equal((await accepted(world, second, "sent before the reload")).status, "awaitingApproval");
    await ui.act(ui.row("Allow “ci”?"), "Allow for Now");
    await ui.row("paused", "sent before the reload").waitFor();

    // A reload leaves no process or socket, and nothing reopens until the user says so.
    const [broker] = brokers(vscode);
    await ui.reload();
    await until("the old broker to exit", () => !proc(broker, "cmdline"));
    assert.equal(existsSync(second.pipe), false);
    await ui.statusIs("1 closed · 1 to review");
    await ui.press(`Reopen “${chat.title}” to notifications? One message was not delivered.`, "Reopen and Deliver");
    const third = await ui.credential();
    assert.notEqual(third.token, second.token);
    await model.received("sent before the reload");
    await ui.statusIs("1 open");

    // Revoking removes the pipe and every trace from the UI.
    await ui.showTree();
    await ui.revoke(chat);
    await ui.statusIs("");
    await ui.view.getByText("Nothing can reach a chat until you open it").waitFor();
    assert.equal(existsSync(third.pipe), false);
    assert.notEqual((await send(world, third, "revoked token")).code, 0);

    const texts = ["build 41", "wanted news", "sent before the reload", "stale news", "old token", "revoked token"];
    const history = chat.requests().map(({ text }) => text).join("\n");
    assert.deepEqual(
      texts.map((text) => history.includes(text)),
      [true, true, true, false, false, false],
    );
  });
}
