// The installed Python package and PowerShell module, and the standalone script, wake a real chat.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { AgentHostDriver } from "../drivers/agent-host.mjs";
import { ROOT, useWorld } from "../harness/index.mjs";

const world = useWorld(AgentHostDriver);

const SCRIPT = join(ROOT, "examples/upstreamClient.ps1");
const SENDERS = {
  Python: (text) => [
    process.env.SDK_PYTHON,
    "-c",
    `import chatpipe; print(chatpipe.inject('${text}', name='e2e', label='监视器', wait=True).status)`,
  ],
  PowerShell: (text) => [
    "pwsh",
    "-NoProfile",
    "-Command",
    `('${text}' | Send-ChatNotification -Client e2e -Label 监视器 -Wait -PassThru).Status`,
  ],
  "upstreamClient.ps1": (text) => [
    ...["pwsh", "-NoProfile", "-File", SCRIPT],
    ...["-客户端名", "e2e", "-标签", "监视器", "-正文", text],
  ],
};

for (const [name, commandFor] of Object.entries(SENDERS)) {
  test(`${name} wakes a chat`, async () => {
    const { driver, chatpipe, model } = world;
    const chat = await driver.newChat();
    const { pipe, token } = await chatpipe.open(await chatpipe.idOf(chat.uuid));
    const text = `构建失败 🔥 from ${name}`;
    const [program, ...args] = commandFor(text);
    const env = { ...process.env, CHATPIPE_PIPE: pipe, CHATPIPE_TOKEN: token };
    const sending = promisify(execFile)(program, args, { env, cwd: chatpipe.home, timeout: 180_000 });
    sending.child.stdin.end();
    assert.match((await sending).stdout, name.endsWith(".ps1") ? /^accepted/ : /^delivered/i);
    await model.received(`[监视器 notification: ${text}]`);
  });
}
