// One VS Code window: its page, its services and what its chat view shows.

import path from "node:path";

import { ROOT } from "./programs.mjs";
import { until } from "./wait.mjs";

/**
 * Runs in each page before VS Code does, and defines `service(id)`. It sees the root container
 * register itself, which is a way in that chatpipe does not have and does not use.
 */
export function exposeServices() {
  if (window !== window.top) return;
  const set = Map.prototype.set;
  Map.prototype.set = function (key, container) {
    if (typeof key === "function" && String(key) === "instantiationService") {
      Map.prototype.set = set;
      globalThis.service = (name) => {
        const id = [...this.keys()].find((candidate) => String(candidate) === name);
        if (!id) throw new Error(`VS Code has no service ${name}`);
        return container.invokeFunction((accessor) => accessor.get(id));
      };
    }
    return set.call(this, key, container);
  };
}

export class Window {
  constructor(page, folder) {
    this.page = page;
    this.folder = folder;
    page.on("dialog", (dialog) => dialog.accept().catch(() => {}));
  }

  /** Waits until the workbench has restored itself. */
  async ready() {
    const RESTORED = 3;
    const restored = (phase) => globalThis.service?.("lifecycleService").phase >= phase;
    await until("the workbench", () => this.page.evaluate(restored, RESTORED).catch(() => false));
  }

  /** Reloads the page abruptly, so that VS Code may save nothing. */
  async reload() {
    await this.page.reload({ waitUntil: "commit" });
    await this.ready();
  }

  /**
   * Returns once the new page has begun to load. The chats are saved first, as on a desktop. A browser
   * does not wait for that, and an older save brings a turn that was running back as stopped.
   */
  async startReloading() {
    await this.ready();
    const started = await this.page.evaluate(async () => {
      await globalThis.service("storageService").flush();
      await globalThis.service("IChatService").getHistorySessionItems();
      setTimeout(() => globalThis.service("hostService").reload());
      return performance.timeOrigin;
    });
    await until("the reload", () => this.page.evaluate((started) => performance.timeOrigin > started, started).catch(() => false));
  }

  /** Runs a VS Code command and waits for it to end. */
  command(id, ...args) {
    const run = async ([id, args]) => void (await globalThis.service("commandService").executeCommand(id, ...args));
    return this.page.evaluate(run, [id, args]);
  }

  /**
   * Returns once the chat view shows the chat with this resource. The chat is loaded first: the view
   * goes blank while it waits for one, and an agent that registers just then puts the old chat back.
   */
  showChat(resource) {
    const show = async (uri) => {
      const { service } = globalThis;
      const resource = service("environmentService").userRoamingDataHome.constructor.parse(uri);
      const widgets = service("chatWidgetService");
      if (widgets.getWidgetBySessionResource(resource)) return true;
      const neverCancelled = { isCancellationRequested: false, onCancellationRequested: () => ({ dispose() {} }) };
      const loaded = await service("IChatService").acquireOrLoadSession(resource, "panel", neverCancelled);
      if (loaded) await widgets.openSession(resource).finally(() => loaded.dispose());
      return false;
    };
    return until(`the view to show ${resource}`, () => this.page.evaluate(show, resource));
  }

  /** The request rows in the chat view, as `{system, text, links}`. Only those in sight exist. */
  rows() {
    return this.page.locator(".interactive-item-container.interactive-request").evaluateAll((rows) =>
      rows.map((row) => ({
        system: row.classList.contains("system-initiated-request"),
        text: row.querySelector(".value").innerText.replaceAll("\u00a0", " ").trim(),
        links: row.querySelectorAll(".value a, .value img").length,
      })),
    );
  }

  /** Waits for the request row that contains `text`. */
  async row(text) {
    let rows;
    const find = async () => (rows = await this.rows()).find((row) => row.text.includes(text));
    return until(() => `a row with ${text} among ${JSON.stringify(rows)}`, find);
  }

  /** Saves a picture as `target/e2e/<name>.png`. */
  screenshot(name) {
    return this.page.screenshot({ path: path.join(ROOT, "target/e2e", `${name}.png`) });
  }
}
