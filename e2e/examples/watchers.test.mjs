// Runs each example that needs no VS Code against a console chat.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";

import { Rpc, until } from "../harness/index.mjs";
import { built, consoleChat, example, mcpServers, printed } from "./support.mjs";

/** The parts of GitHub's API that the watcher reads. `runs` is newest first. */
async function fakeGitHub(t, runs, log) {
  const seen = { polls: 0, logAuthorization: "not asked" };
  const server = http.createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    const json = (body) => response.end(JSON.stringify(body));
    if (pathname === "/storage") {
      seen.logAuthorization = request.headers.authorization;
      return response.end(log);
    }
    if (request.headers.authorization !== "Bearer secret") return response.writeHead(401).end();
    if (pathname === "/repos/o/r/actions/runs" && searchParams.get("branch") === "fix/a&b") {
      seen.polls += 1;
      return json({ workflow_runs: runs });
    }
    if (/^\/repos\/o\/r\/actions\/runs\/\d+\/attempts\/1\/jobs$/.test(pathname)) {
      return json({ jobs: [{ id: 8, name: "lint", conclusion: "success" }, { id: 9, name: "test", conclusion: "failure" }] });
    }
    if (pathname === "/repos/o/r/actions/jobs/9/logs") return response.writeHead(302, { location: "/storage" }).end();
    response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

function workflowRun(id, conclusion, more = {}) {
  const repository = { id: 1 };
  const run = { id, conclusion, name: "CI", workflow_id: 5, run_attempt: 1, head_sha: `${id}`.repeat(40) };
  return { ...run, html_url: `run/${id}`, repository, head_repository: repository, ...more };
}

test("the GitHub Actions watcher sends the lines around an error, once, and only the latest", async (t) => {
  const chat = await consoleChat(t, "GitHub Actions");
  const lines = Array.from({ length: 500 }, (_, index) => `line ${index}`);
  lines[300] = "##[error]\x1b[31m测试 failed\x1b[0m";
  const log = "\uFEFF" + lines.map((line) => `2027-01-02T10:00:00.1234567Z ${line}\r\n`).join("");
  const fork = workflowRun(9, "failure", { head_repository: { id: 2 } });
  const runs = [fork, workflowRun(1, "failure"), workflowRun(7, "success", { workflow_id: 6 })];
  const github = await fakeGitHub(t, runs, log);
  const command = [built("EXAMPLE_PYTHON"), example("github_actions_watcher.py"), "o/r", "fix/a&b", "--interval=0.05"];
  const start = (token = "secret") => chat.start(command, { GITHUB_API_URL: github.url, GITHUB_TOKEN: token });

  const first = start();
  const excerpt = ["...", ...lines.slice(270, 300), "##[error]测试 failed", ...lines.slice(301, 304)].join("\n");
  assert.equal((await chat.received("CI: failure")).text, `CI: failure at 1111111\nrun/1\n\nJob test:\n${excerpt}`);
  assert.equal(github.seen.logAuthorization, undefined);
  await first.kill();

  chat.type("busy");
  const second = start();
  await printed(second, "run-1-1: duplicate");
  for (const [id, conclusion] of [[2, "failure"], [3, "success"]]) {
    runs.unshift(workflowRun(id, null));
    const polls = github.seen.polls;
    await until("a look at the unfinished run", () => github.seen.polls > polls);
    runs[0].conclusion = conclusion;
    await printed(second, `run-${id}-1: accepted`);
  }
  chat.type("idle");
  await chat.received("CI: success");
  assert.deepEqual(chat.messages().map(({ id }) => id), ["run-1-1", "run-3-1"]);

  const refused = start("wrong");
  assert.equal(await refused.closed, 1);
  assert.match(refused.stderr, /401.*GITHUB_TOKEN/);
});

test("the webhook relay passes on a signed body once, and nothing else", async (t) => {
  const chat = await consoleChat(t, "webhook");
  const command = [built("EXAMPLE_PYTHON"), example("webhook_relay.py"), "0"];
  assert.equal(await chat.start(command).closed, 1, "it must not start without a secret");
  const relay = chat.start(command, { WEBHOOK_SECRET: "secret" });
  await printed(relay, "\n");
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(relay.stdout);
  const sign = (body, key = "secret") => `sha256=${createHmac("sha256", key).update(body).digest("hex")}`;
  const post = async (body, signature) => {
    const headers = signature ? { "X-Hub-Signature-256": signature } : {};
    return (await fetch(url, { method: "POST", body, headers })).status;
  };

  const body = '{"deploy": "失败"}';
  for (const signature of [undefined, sign(body, "guess"), sign("other"), "sha256=é"]) {
    assert.equal(await post(body, signature), 401);
  }
  assert.equal(await post("", sign("")), 400);
  for (const text of [body, "between", body, "last"]) assert.equal(await post(text, sign(text)), 202);
  await chat.received("last");
  assert.deepEqual(chat.messages().map(({ text }) => text), [body, "between", "last"]);
});

test("the C watcher reports the end of a process", async (t) => {
  const chat = await consoleChat(t, "process watcher");
  const build = chat.start(["cat"]);
  const command = [built("EXAMPLE_C"), String(build.pid), "The 100% build"];
  const refused = chat.start(command, { CHATPIPE_TOKEN: "wrong" });
  assert.equal(await refused.closed, 1);
  assert.match(refused.stderr, /token/);

  const watcher = chat.start(command);
  await printed(watcher, "watching");
  assert.deepEqual(chat.messages(), []);
  await build.kill();
  await chat.received(`The 100% build (process ${build.pid}) has ended`);
  assert.equal(await watcher.closed, 0);
});

test("the C# watcher sends the end of each new file that matches", async (t) => {
  const chat = await consoleChat(t, "folder watcher");
  const folder = path.join(chat.home, "crashes");
  mkdirSync(folder);
  const dotnet = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("DOTNET_")));
  await printed(chat.start(["dotnet", built("EXAMPLE_CSHARP"), folder, "*.log"], dotnet), "watching");
  const report = path.join(folder, "report.tmp");
  writeFileSync(report, `\uFEFFfirst line\r\n${"filler\r\n".repeat(200)}空引用 at Main\r\n`, "utf16le");
  renameSync(report, path.join(folder, "崩溃.log"));
  await chat.received("New file 崩溃.log");
  const [{ text }, ...others] = chat.turns();
  assert.ok(text.includes("filler\n空引用 at Main") && !text.includes("first line"), text);
  assert.deepEqual(others, []);
});

for (const [name, { command, args }] of Object.entries(mcpServers())) {
  test(`the MCP server "${name}" serves a host that gave up waiting for it and fell back to initialize`, async (t) => {
    const { process: server } = (await consoleChat(t)).start([command, ...args]);
    const rpc = Rpc.overLines(server.stdout, server.stdin);
    const clientInfo = { name: "e2e", version: "1" };
    const envelope = { protocolVersion: "2026-07-28", clientInfo, clientCapabilities: {} };
    const _meta = Object.fromEntries(Object.entries(envelope).map(([key, value]) => [`io.modelcontextprotocol/${key}`, value]));
    rpc.call("server/discover", { _meta }).catch(() => {});
    await rpc.call("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    rpc.send({ method: "notifications/initialized" });
    assert.equal((await rpc.call("tools/list")).tools.length, 1);
  });
}
