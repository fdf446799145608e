// Works the extension's UI as a user does: palette, pickers, toasts, dialogs, tree and clipboard.

import { until } from "../harness/index.mjs";

const BRIEFLY = { timeout: 10_000 };

export class Workbench {
  static async of(vscode) {
    await vscode.browser.grantPermissions(["clipboard-read", "clipboard-write"]);
    const workbench = new Workbench(vscode.window);
    await workbench.activated();
    return workbench;
  }

  constructor(window) {
    this.window = window;
    this.page = window.page;
    this.picker = this.page.locator(".quick-input-widget:visible");
    this.view = this.page.locator(".part.sidebar");
    this.status = this.page.locator('[id="chatpipe.chatpipe.status"]');
    this.editor = this.page.locator(".editor-instance .view-lines");
  }

  /** Waits until the extension has started its broker, or has found that it cannot. */
  activated() {
    const health = () => globalThis.service("contextKeyService").getContextKeyValue("chatpipe.health");
    return until("the extension", async () => ![undefined, "starting"].includes(await this.page.evaluate(health)));
  }

  async reload() {
    await this.window.startReloading();
    await this.window.ready();
    await this.activated();
  }

  /** Runs one of the extension's commands from the palette. */
  async run(title) {
    await this.pointAway();
    await this.window.command("workbench.action.showCommands");
    await this.picker.locator("input").fill(`>chatpipe: ${title}`);
    // The rows move while the list is filtered, so a click could land on another command.
    await this.choice(`chatpipe: ${title}`).and(this.page.locator(".focused")).waitFor();
    await this.enter();
  }

  choice(text) {
    return this.picker.locator(".monaco-list-row", { hasText: text });
  }

  async choose(text) {
    await this.pointAway();
    await this.choice(text).first().click();
  }

  /** A tooltip under a resting pointer would cover what is clicked next. */
  pointAway() {
    return this.page.mouse.move(640, 600);
  }

  /** Answers the input box whose prompt contains `prompt`. */
  async type(prompt, text) {
    await this.picker.locator(".quick-input-message", { hasText: prompt }).waitFor();
    await this.picker.locator("input").fill(text);
    await this.enter();
  }

  enter() {
    return this.picker.locator("input").press("Enter");
  }

  async closePicker() {
    await this.picker.locator("input").press("Escape");
    await this.picker.waitFor({ state: "detached" });
  }

  /** Goes as far as the form for `chat`. */
  async startOpening(chat) {
    await this.run("Open a Chat to Notifications");
    await this.choose(chat.title);
    await this.choice("Pipe Name").waitFor();
  }

  /** Opens `chat` with the defaults, and returns the credential from its card. */
  async open(chat) {
    await this.startOpening(chat);
    await this.enter();
    return this.credential();
  }

  /** Copies from the open card, and returns the clipboard. */
  async copy(what, copied = "copied") {
    await this.choose(what);
    await this.choice(what).filter({ hasText: copied }).waitFor();
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** Copies the pipe and token from the open card, and closes it. */
  async credential() {
    const credential = { pipe: await this.copy("Copy the Pipe"), token: await this.copy("Copy the Token") };
    await this.closePicker();
    return credential;
  }

  /**
   * The notification that contains `text`. A toast fades after some seconds and at most three are
   * shown, so on a slow machine only the notification centre is sure to have it.
   */
  async notice(text) {
    const notice = this.page.locator(".notifications-center.visible .notification-list-item", { hasText: text });
    await until(`a notification with ${text}`, async () => {
      if ((await this.notices()).some((message) => message.includes(text))) {
        await this.window.command("notifications.showList");
      }
      return notice.first().isVisible();
    });
    return notice.first();
  }

  /** The messages of all notifications that have not been closed. */
  notices() {
    const messages = () => globalThis.service("notificationService").model.notifications.map((n) => n.message.raw);
    return this.page.evaluate(messages);
  }

  /** Presses a button of the notification that contains `text`. */
  async press(text, button) {
    await this.pointAway();
    await (await this.notice(text)).getByRole("button", { name: button, exact: true }).click();
    await this.window.command("notifications.hideList");
  }

  dialog(text) {
    return this.page.locator(".monaco-dialog-box", { hasText: text });
  }

  async confirm(text, button) {
    await this.dialog(text).getByRole("button", { name: button, exact: true }).click();
    await this.dialog(text).waitFor({ state: "detached" });
  }

  showTree() {
    return this.window.command("chatpipe.chats.focus");
  }

  /** The tree's row that contains every one of `texts`. */
  row(...texts) {
    const rows = this.view.locator(".monaco-list-row");
    return texts.reduce((found, hasText) => found.filter({ hasText }), rows);
  }

  /** Clicks a row, which must bring up `result`. */
  click(row, result) {
    return this.#insist(() => row.click({ ...BRIEFLY, position: { x: 70, y: 10 } }), result, "visible");
  }

  /** Presses a button that a row shows under the pointer. It must bring up `result`, or else go away. */
  async act(row, name, result) {
    const button = row.locator(`.action-label[aria-label="${name}"]`);
    await button.waitFor({ state: "attached" });
    const press = () => row.hover(BRIEFLY).then(() => button.click(BRIEFLY));
    await this.#insist(press, result ?? button, result ? "visible" : "detached");
  }

  /** Chooses from a row's context menu. */
  async menu(row, name) {
    const item = this.page.getByRole("menuitem", { name });
    await this.#insist(() => row.click({ ...BRIEFLY, button: "right" }), item, "visible");
    // A menu ignores the mouse for a moment after it opens, but not the keyboard.
    await item.hover();
    await this.page.keyboard.press("Enter");
  }

  /** The tree redraws a moment after each change, and a click that meets a redraw is lost. */
  async #insist(action, result, state) {
    let failure;
    const attempt = async () => {
      await this.pointAway();
      await action().catch((error) => (failure = error));
      return result.waitFor({ ...BRIEFLY, state }).then(() => true, () => false);
    };
    await until(() => `${result} to be ${state}: ${failure}`, attempt);
  }

  /** Waits until the status bar item reads `text`. */
  async statusIs(text) {
    let seen;
    const read = async () => (seen = (await this.status.allInnerTexts()).join("").trim()) === text;
    await until(() => `the status "${text}", not "${seen}"`, read);
  }

  async revoke(chat) {
    await this.menu(this.row(chat.title), "Revoke");
    await this.confirm(chat.title, "Revoke");
  }

  /** Closes whatever a test has left on the screen. */
  async tidy() {
    await this.page.keyboard.press("Escape");
    await this.window.command("notifications.clearAll");
    await this.window.command("workbench.action.closeAllEditors");
  }
}
