// The packaged extension in Simplified Chinese.

import { test } from "node:test";

import { AgentHostDriver } from "../drivers/agent-host.mjs";
import { newChat } from "./journey.mjs";
import { accepted, useExtension } from "./setup.mjs";

const world = useExtension(AgentHostDriver, { locale: "zh-cn" });

test("a chat is opened, approved and woken in Chinese", async () => {
  const { ui, model, vscode } = world;
  const chat = await newChat(world, "修复构建");
  await ui.showTree();
  await ui.view.getByRole("button", { name: "开放聊天以接收通知", exact: true }).click();
  await ui.choose(chat.title);
  await ui.choose("开放以接收通知");
  const credential = { pipe: await ui.copy("管道地址", "已复制"), token: await ui.copy("复制令牌", "已复制") };
  await ui.closePicker();

  await accepted(world, credential, "构建失败", ["--client", "监视器"]);
  await ui.statusIs("1 个已开放 · 1 条暂存 · 1 项待批准");
  await ui.press("允许“监视器”向聊天“修复构建”发送通知？", "始终允许");
  await model.received("构建失败");
  await vscode.window.row("监视器: 构建失败");
  await ui.row("已投递").waitFor();

  await ui.window.command("workbench.action.openWalkthrough", "chatpipe.chatpipe#start");
  await ui.page.getByRole("heading", { name: "chatpipe 入门", level: 2 }).waitFor();
});
