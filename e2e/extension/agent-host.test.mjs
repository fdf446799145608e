// The packaged extension on agent-host chats, in the dark theme.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { AgentHostDriver } from "../drivers/agent-host.mjs";
import { until, write } from "../harness/index.mjs";
import { alerts } from "./alerts.mjs";
import { journey, newChat } from "./journey.mjs";
import { accepted, brokers, configure, filesUnder, send, useExtension } from "./setup.mjs";

const world = useExtension(AgentHostDriver, {
  theme: "Dark Modern",
  prepare({ folder }) {
    const settings = {
      "chatpipe.brokerPath": path.join(folder, "not-a-broker"),
      "chatpipe.enabled": false,
      "chatpipe.limits.maxTextBytes": 1024,
    };
    write(path.join(folder, ".vscode/settings.json"), settings);
  },
});

journey(world);

test("a workspace's settings change nothing, and the chat's terminal can send", async () => {
  const { ui, model, vscode } = world;
  const chat = await newChat(world);
  const credential = await ui.open(chat);
  await ui.run("New Terminal for This Chat");
  const terminal = ui.page.locator(".terminal-wrapper.active .xterm-rows");
  await terminal.getByText(/project[#$]/).waitFor();
  await ui.page.keyboard.type("seq 1000 | chatpipe send --client shell\n");
  await ui.press("Allow “shell” to send", "Allow for Now");
  await model.received("999\n1000");

  await ui.run("Send a Test Message");
  await model.received("This is a test.");

  const persists = () => globalThis.service("terminalService").activeInstance.shouldPersist;
  assert.equal(await ui.page.evaluate(persists), false);
  const holders = filesUnder(vscode.scratch).filter((file) => readIfThere(file).includes(credential.token));
  assert.deepEqual(holders, []);
  await ui.window.command("workbench.action.terminal.killAll");
  await ui.revoke(chat);
  await ui.statusIs("");
});

test("a sender's text stays text, and its message can be traced and its approval withdrawn", async () => {
  const { ui, model } = world;
  const markup = "[a](command:workbench.action.files.newUntitledFile) $(flame) **b** <i>c</i>";
  const chat = await newChat(world, "$(flame) [t](https://example.com)");
  const shown = async (place, text) => {
    assert.ok((await place.innerText()).replaceAll("\u2060", "").replaceAll("\u00a0", " ").includes(text), text);
    assert.equal(await place.locator("a[href], a[data-href], strong, i, .codicon-flame").count(), 0);
  };

  await ui.run("Open a Chat to Notifications");
  await shown(ui.choice("example.com"), chat.title);
  await ui.choose("example.com");
  await ui.choose("Open to Notifications");
  const credential = await ui.credential();
  await accepted(world, credential, `${markup}\u2028more`, ["--client", markup, "--id", "traced-1"]);
  await shown((await ui.notice("to send notifications")).locator(".notification-list-item-message"), markup);
  await ui.tidy();
  await ui.status.hover();
  await shown(ui.page.locator(".monaco-hover", { hasText: "example.com" }), chat.title);

  const question = ui.row("Allow “[a]");
  await shown(question.locator(".monaco-icon-label-container"), markup);
  await question.hover();
  await shown(ui.page.locator(".monaco-hover", { hasText: "Message:" }), markup);
  await ui.click(question, ui.dialog("to send notifications"));
  await shown(ui.dialog("to send notifications").locator(".dialog-message-container"), markup);
  await ui.confirm("to send notifications", "Always");
  await model.received("**b**");

  await ui.run("Search Audit Log");
  await ui.type("A message's id", "traced-1");
  await ui.editor.getByText("delivered").waitFor();
  await ui.run("Show Audit Log");
  await ui.page.locator(".part.panel .view-line", { hasText: /delivered.id="traced-1"/ }).waitFor();
  await ui.window.command("workbench.action.closePanel");

  await ui.act(ui.row("always allowed"), "Withdraw Decision");
  assert.equal((await accepted(world, credential, "again", ["--client", markup])).status, "awaitingApproval");
  await ui.press("to send notifications", "Never");
  await ui.act(ui.row("client refused"), "Discard");
  await ui.statusIs("1 open");
  await ui.run("Revoke");
  await ui.confirm("example.com", "Revoke");
  await ui.statusIs("");
});

test("the name and token can be edited, a bad name keeps the form, and the pipe can be renamed", async () => {
  const { ui } = world;
  const chat = await newChat(world);
  const name = `构建 ${chat.title}`;
  await ui.startOpening(chat);
  await ui.choose("Own MCP Servers");
  await ui.choice("Own MCP Servers").locator(".codicon-pass-filled").waitFor();
  await ui.choose("generated");
  await ui.choose("Type My Own");
  await ui.type("hard to guess", "it's a secret");
  await ui.choose("Pipe Name");
  await ui.type("without a backslash", "a\\b");
  await ui.choose("Open to Notifications");
  await until("the refusal", async () => (await ui.notices()).some((text) => text.includes("backslash")));
  await ui.choose("Pipe Name");
  await ui.type("without a backslash", name);
  await ui.choose("Open to Notifications");
  const { pipe, token } = await ui.credential();
  assert.equal(token, "it's a secret");
  await ui.row(chat.title).and(ui.page.getByLabel("MCP servers and terminals can reach it")).waitFor();
  await accepted(world, { pipe: name, token }, "by name");

  await ui.menu(ui.row(chat.title), "Rename Pipe");
  await ui.type("without a backslash", `${name} 2`);
  assert.notEqual((await ui.credential()).pipe, pipe);
  assert.notEqual((await send(world, { pipe: name, token }, "old name")).code, 0);
  await ui.row("old credential", "by name").waitFor();
  await ui.press("Allow “ci” to send", "Always");
  await ui.notice("no longer open");
  await ui.tidy();

  await ui.revoke(chat);
  await ui.act(ui.row(chat.title, "closed"), "Forget", ui.dialog("Forget"));
  await ui.confirm("will be discarded", "Forget");
  await ui.statusIs("");
});

test("a crashed broker is started again, and a pinned credential then works again", async () => {
  const { ui, model, vscode } = world;
  const [chat, unpinned] = [await newChat(world), await newChat(world)];
  const { pipe: orphan } = await ui.open(unpinned);
  await ui.startOpening(chat);
  await ui.choose("Pin the Credential");
  await ui.choice("Pin the Credential").locator(".codicon-pass-filled").waitFor();
  await ui.choose("Open to Notifications");
  const credential = await ui.credential();

  const [crashed] = brokers(vscode);
  process.kill(crashed, "SIGKILL");
  await ui.statusIs("2 closed");
  assert.notEqual((await send(world, credential, "too early")).code, 0);
  await ui.press("ended unexpectedly and was started again", "Reopen");
  assert.notEqual((await ui.credential()).pipe, orphan);
  assert.equal(existsSync(orphan), false);
  await ui.revoke(unpinned);
  await ui.statusIs("1 open");
  await accepted(world, credential, "after the crash");
  await ui.press("Allow “ci” to send", "Allow for Now");
  await model.received("after the crash");

  await ui.run("Disable");
  await ui.view.getByText("chatpipe is disabled").waitFor();
  await until("the broker to exit", () => brokers(vscode).length === 0);
  assert.equal(existsSync(credential.pipe), false);
  await ui.view.getByRole("button", { name: "Enable" }).click();
  await ui.press(`Reopen “${chat.title}”`, "Reopen");
  await ui.statusIs("1 open");

  await chat.remove();
  await ui.notice("was closed to notifications. The chat no longer exists.");
  await ui.statusIs("");
});

test("unattended tools and steering each need an answer of their own", async () => {
  const { ui, model } = world;
  const chat = await newChat(world);
  await chat.setAutoApprove(true);
  const credential = await ui.open(chat);
  await ui.run("Send a Test Message");
  await ui.row("chat approves tools by itself", "This is a test").waitFor();
  await ui.press("runs tools without asking you", "Allow for Now");
  await model.received((request) => request.text.includes(chat.tag) && request.latest.includes("This is a test"));

  const steer = ["--client", "ci", "--mode", "steering"];
  assert.equal((await accepted(world, credential, "change course", steer)).mode, "queued");
  await ui.press("Allow “ci” to send", "Always");
  await model.received("change course");
  await accepted(world, credential, "change it again", steer);
  await ui.press("Allow “ci” to interrupt", "Allow for Now");
  await ui.row("always allowed", "may steer").waitFor();
  await model.received("change it again");
  await ui.statusIs("1 open");
  await ui.run("Restart Broker");
  await ui.confirm("Restart the broker?", "Restart Broker");
  await ui.press(`Reopen “${chat.title}”`, "Forget");
  await ui.statusIs("");
});

test("a broker that cannot start is reported, and comes back when the setting is mended", async () => {
  const { ui, vscode } = world;
  configure(vscode, { "chatpipe.brokerPath": path.join(vscode.scratch, "missing") });
  await ui.notice("could not start its broker");
  await ui.statusIs("chatpipe");
  await ui.view.getByText("The broker is not running").waitFor();
  configure(vscode);
  await ui.statusIs("");
  await ui.activated();
  assert.equal(brokers(vscode).length, 1);
});

// Last, because its crashes would count against any later one.
alerts(world);

function readIfThere(file) {
  try {
    return readFileSync(file);
  } catch (error) {
    if (error.code === "ENOENT") return "";
    throw error;
  }
}
