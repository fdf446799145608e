// Takes the pictures in docs/images/ from the package that `cargo xtask extension` built.
//
//     node e2e/extension/pictures.mjs [THEME [FOLDER]]

import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import path from "node:path";

import { AgentHostDriver } from "../drivers/agent-host.mjs";
import { CHATPIPE, FakeModel, ROOT, VsCode, until } from "../harness/index.mjs";
import { withExtension } from "./setup.mjs";
import { Workbench } from "./workbench.mjs";

const [theme = "Dark Modern", folder = path.join(ROOT, "docs/images")] = process.argv.slice(2);

const settings = { "editor.minimap.enabled": false, "editor.fontSize": 12, "editor.wordWrap": "on" };
const model = await FakeModel.start();
const vscode = await VsCode.start(model, { ...AgentHostDriver.vscodeOptions, ...withExtension({ theme, settings }) });
const driver = await AgentHostDriver.start({ vscode, model });
try {
  await takePictures(await Workbench.of(vscode));
} finally {
  driver.stop();
  await vscode.stop();
  model.stop();
}

async function takePictures(ui) {
  const spinners = ui.page.locator(".codicon-tree-item-loading, .activitybar .progress-badge:visible, .sidebar .monaco-progress-container.active");
  const save = async (name, part) => {
    await ui.pointAway();
    const box = await part?.boundingBox();
    const clip = box && { ...box, height: box.height - 2 };
    await until(`a still picture of ${name}`, async () => {
      const before = await spinners.count();
      await ui.page.screenshot({ path: path.join(folder, `${name}.png`), clip });
      return before + (await spinners.count()) === 0;
    });
  };
  await ui.page.setViewportSize({ width: 1280, height: 590 });
  const chat = Object.assign(await driver.newChat(), { title: "Fix the parser" });
  await chat.rollBack();
  model.script("Push the fix", { text: "Pushed. I will pick this up when CI reports back." });
  await chat.turn("Push the fix and wait for CI.");
  await chat.rename(chat.title);
  await chat.show();
  await ui.showTree();
  await ui.page.evaluate(() => {
    const layout = globalThis.service("layoutService");
    for (const [part, width] of Object.entries({ sidebar: 370, auxiliarybar: 400 })) {
      layout.setSize(`workbench.parts.${part}`, { ...layout.getSize(`workbench.parts.${part}`), width });
    }
  });

  await ui.startOpening(chat);
  await save("open", ui.picker);
  await ui.enter();
  await ui.choice("Copy the Token").waitFor();
  await save("credential", ui.picker);
  const { pipe, token } = await ui.credential();
  // The prompt shows the sender's path, which should not be that of this checkout.
  const sender = path.join(vscode.scratch, "ci-watch");
  copyFileSync(CHATPIPE, sender);
  const env = { CHATPIPE_PIPE: pipe, CHATPIPE_TOKEN: token };
  const send = (input) => execFileSync(sender, ["send", "--client", "ci"], { input, env });

  const failure = "build 412 failed\n\ntest parser::empty_input ... FAILED\nassertion failed: tokens.is_empty()\n  at src/parser.rs:88";
  const reply = "`empty_input` fails because the lexer now emits an end token. I will update the test.";
  model.script("build 412", { text: reply });
  send(failure);
  await ui.row("needs your approval", "build 412").waitFor();
  await ui.page.locator(".notification-toast", { hasText: "Allow “ci”" }).waitFor();
  await save("approval");
  await ui.press("Allow “ci”", "Always");
  await ui.page.getByText("I will update the test").first().waitFor();
  await ui.row("Delivered").waitFor();
  await ui.click(ui.row("build 412"), ui.editor.getByText("parser.rs"));
  await save("delivered");

  const work = model.hold("Go ahead");
  await chat.say("Go ahead.");
  await work.arrived();
  send("lint passed");
  send("docs built");
  await ui.row("chat is busy", "docs built").waitFor();
  await save("held");
  work.release();
}
