// The packaged extension on Local chats, in the light theme.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";

import { LocalDriver } from "../drivers/local.mjs";
import { until, write } from "../harness/index.mjs";
import { proc } from "../harness/process.mjs";
import { journey } from "./journey.mjs";
import { brokers, configure, useExtension } from "./setup.mjs";

const world = useExtension(LocalDriver, { theme: "Light Modern" });

journey(world);

test("the debug port is written only with consent, and one command removes it", async () => {
  const { ui, vscode } = world;
  const chat = saveDesktopChat(vscode);
  const original = '// mine\r\n{\r\n\t"enable-crash-reporter": false\r\n}\r\n';
  const argvJson = write(path.join(vscode.scratch, "argv.json"), original);
  configure(vscode, { "chatpipe.debugPort": null, "chatpipe.argvJson": argvJson });
  await until("a broker with no port", () => brokers(vscode).some((pid) => proc(pid, "cmdline").includes(argvJson)));

  const askToOpen = async () => {
    await ui.startOpening(chat);
    await ui.choose("Open to Notifications");
  };
  await askToOpen();
  await ui.confirm("can control VS Code", "Cancel");
  assert.equal(readFileSync(argvJson, "utf8"), original);

  await askToOpen();
  await ui.confirm("can control VS Code", "Turn On");
  // A browser has no process to start again, so the user gets the steps and the window stays.
  await ui.press("The debug port opens when VS Code restarts.", "Restart VS Code");
  await ui.notice("quit VS Code so that every window closes");
  assert.match(readFileSync(argvJson, "utf8"), /^\/\/ mine\r\n[^]*"remote-debugging-port": "\d+"/);

  await ui.run("Turn Off the Debug Port");
  await ui.notice("The debug port is off.");
  assert.equal(readFileSync(argvJson, "utf8"), original);
});

/** Saves a chat as desktop VS Code does. code-server keeps its index of chats in the browser. */
function saveDesktopChat({ userDataDir, folder }) {
  const [id, title] = [randomUUID(), "Saved on the desktop"];
  const storage = path.join(userDataDir, "User/workspaceStorage/0123abcd");
  write(path.join(storage, "workspace.json"), { folder: `file://${folder}` });
  write(path.join(storage, `chatSessions/${id}.jsonl`), "");
  const index = { entries: { [id]: { title, initialLocation: "panel" } } };
  const database = new DatabaseSync(path.join(storage, "state.vscdb"));
  database.exec("CREATE TABLE ItemTable (key TEXT, value BLOB)");
  database.prepare("INSERT INTO ItemTable VALUES (?, ?)").run("chat.ChatSessionStore.index", JSON.stringify(index));
  database.close();
  return { title };
}
