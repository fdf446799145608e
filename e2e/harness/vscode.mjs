// Runs one code-server in a scratch home, and one Chromium to show its windows.

import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

import { chromium as playwright } from "playwright-core";

import { MAX_INPUT_TOKENS, MODELS } from "./model.mjs";
import { Child, family, freePort, killTree, proc } from "./process.mjs";
import { VERSIONS, chromium, codeServer } from "./programs.mjs";
import { PATIENCE_MS, until } from "./wait.mjs";
import { Window, exposeServices } from "./window.mjs";

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
  "git.enabled": false,
  "telemetry.telemetryLevel": "off",
};

/** Writes a file, or JSON if `content` is an object, and makes its folder. */
export function write(file, content) {
  mkdirSync(path.dirname(file), { recursive: true });
  const raw = typeof content === "string" || Buffer.isBuffer(content);
  writeFileSync(file, raw ? content : JSON.stringify(content, null, 2));
  return file;
}

export class VsCode {
  /**
   * Options: `version`; `agentHost` (listen on `agentHostSocket`); `vsix` (paths to install);
   * `settings` and `machineSettings`; `theme`; `locale`; `env`; `args` (more for code-server);
   * `files` (name to content, in `folder`); `window` (false opens none, and starts no browser);
   * `prepare` (called with the instance before its server starts, when paths and ports are known).
   */
  static async start(model, options = {}) {
    const vscode = new VsCode(model, options);
    try {
      [vscode.port, vscode.cdpPort] = [await freePort(), await freePort()];
      for (const vsix of options.vsix ?? []) await vscode.#install(vsix);
      options.prepare?.(vscode);
      await vscode.startServer();
      if (options.window !== false) vscode.window = await vscode.openWindow();
      return vscode;
    } catch (error) {
      await vscode.stop();
      throw error;
    }
  }

  constructor(model, options) {
    this.options = options;
    this.version = options.version ?? VERSIONS.agentHost;
    this.scratch = mkdtempSync(path.join(tmpdir(), "cp-e2e-"));
    this.home = path.join(this.scratch, "home");
    this.userDataDir = path.join(this.scratch, "data");
    this.folder = path.join(this.scratch, "project");
    this.agentHostSocket = options.agentHost ? path.join(this.scratch, "host.sock") : undefined;
    const temp = path.join(this.scratch, "tmp");
    for (const dir of [this.home, this.folder, temp]) mkdirSync(dir);
    for (const [name, content] of Object.entries(options.files ?? {})) write(path.join(this.folder, name), content);

    const theme = options.theme ? { "workbench.colorTheme": options.theme } : {};
    write(path.join(this.userDataDir, "User/settings.json"), { ...SETTINGS, ...theme, ...options.settings });
    write(path.join(this.userDataDir, "Machine/settings.json"), options.machineSettings ?? {});
    write(path.join(this.userDataDir, "User/chatLanguageModels.json"), [customEndpoint(model.url)]);
    this.env = {
      PATH: `${path.dirname(process.execPath)}${path.delimiter}${process.env.PATH}`,
      HOME: this.home,
      TMPDIR: temp,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      EXTENSIONS_GALLERY: "{}",
      HTTP_PROXY: model.url,
      HTTPS_PROXY: model.url,
      NO_PROXY: "127.0.0.1,localhost",
      COPILOT_API_URL: model.url,
      COPILOT_DEBUG_GITHUB_API_URL: model.url,
      VSCODE_AGENT_HOST_CAPI_URL_OVERRIDE: model.url,
      GITHUB_COPILOT_API_TOKEN: "placeholder",
      ...options.env,
    };
  }

  /** The flags that point chatpipe at this VS Code and at no other. */
  get flags() {
    return [
      ...["--user-data-dir", this.userDataDir],
      ...(this.agentHostSocket ? ["--agent-host", this.agentHostSocket] : []),
      ...(this.browser ? ["--cdp-port", String(this.cdpPort)] : []),
    ];
  }

  #codeServer(args) {
    const places = ["--user-data-dir", this.userDataDir, "--extensions-dir", path.join(this.scratch, "extensions")];
    return new Child([...codeServer(this.version), ...places, ...args], { env: this.env, cwd: this.scratch });
  }

  async #install(vsix) {
    const child = this.#codeServer(["--install-extension", vsix]);
    if ((await child.closed) !== 0) throw new Error(`cannot install ${vsix}: ${child.stdout}${child.stderr}`);
  }

  /** Starts code-server, again if it was killed, on the same port and data. */
  async startServer() {
    if (this.agentHostSocket) rmSync(this.agentHostSocket, { force: true });
    this.server = this.#codeServer([
      ...["--auth", "none", "--bind-addr", `127.0.0.1:${this.port}`],
      ...["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"],
      ...(this.agentHostSocket ? ["--vscode-option", `agent-host-path=${this.agentHostSocket}`] : []),
      ...(this.options.locale ? ["--locale", this.options.locale] : []),
      ...(this.options.args ?? []),
    ]);
    // The first request for a page is what loads VS Code's server and its agent host.
    await until("code-server to answer", async () => {
      if (this.server.ended !== undefined) throw new Error(`code-server ended: ${this.server.stdout}${this.server.stderr}`);
      return (await fetch(this.url()).catch(() => undefined))?.ok;
    });
    if (this.agentHostSocket) await until("the agent host's socket", () => existsSync(this.agentHostSocket));
  }

  url(folder = this.folder) {
    return `http://127.0.0.1:${this.port}/?folder=${encodeURIComponent(folder)}`;
  }

  /** Opens a window on `folder` and waits for its workbench. */
  async openWindow(folder = this.folder) {
    this.browser ??= await this.#startBrowser();
    const [blank] = this.browser.pages().filter((page) => page.url() === "about:blank");
    const window = new Window(blank ?? (await this.browser.newPage()), folder);
    await window.page.goto(this.url(folder), { waitUntil: "commit" });
    await window.ready();
    return window;
  }

  async #startBrowser() {
    const browser = await playwright.launchPersistentContext(path.join(this.scratch, "browser"), {
      executablePath: chromium(),
      viewport: { width: 1280, height: 800 },
      locale: this.options.locale ?? "en-US",
      env: { PATH: process.env.PATH, HOME: this.home },
      timeout: PATIENCE_MS,
      args: [
        `--remote-debugging-port=${this.cdpPort}`,
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ...["--disable-gpu", "--disable-quic", "--no-proxy-server"],
      ],
    });
    browser.setDefaultTimeout(PATIENCE_MS);
    await browser.addInitScript(exposeServices);
    return browser;
  }

  /** The process id of the agent host that this code-server runs. */
  agentHostPid() {
    return family(this.server.pid).find((pid) => proc(pid, "cmdline").includes("--type=agentHost"));
  }

  /** Kills the agent host alone. VS Code starts another, but only a few times. */
  killAgentHost() {
    const pid = this.agentHostPid();
    if (!pid) throw new Error("no agent host runs");
    if (this.agentHostSocket) rmSync(this.agentHostSocket, { force: true });
    killTree(pid);
  }

  /** Ends everything. With `E2E_KEEP=1` the scratch folder and its logs stay. */
  async stop() {
    await this.browser?.close();
    await this.server?.kill();
    if (process.env.E2E_KEEP) console.log(`kept ${this.scratch}`);
    else rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Lets Local chats use the fake model with no sign-in. */
function customEndpoint(url) {
  const models = MODELS.map((id) => ({
    id,
    name: id,
    url: `${url}/chat/completions`,
    toolCalling: true,
    vision: true,
    maxInputTokens: MAX_INPUT_TOKENS,
    maxOutputTokens: 4096,
  }));
  return { name: "Fake", vendor: "customendpoint", apiType: "chat-completions", models };
}
