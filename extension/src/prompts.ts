// Puts the broker's questions to the user. A question lives in the broker's state, so the tree and
// the status bar still lead to it after its toast has gone.

import { l10n } from "vscode";

import type { App } from "./app";
import { allPrompts, type NodeOf } from "./nodes";
import type { Answer } from "./protocol";
import { showView, type Task } from "./tasks";
import * as ui from "./ui";
import * as words from "./words";

type Asked = NodeOf<"prompt">;

/** Shows a toast for each new question. */
export function announcePrompts(app: App): void {
  let announced = new Set<string>();
  app.own(
    app.broker.onDidChange(() => {
      const open = allPrompts(app.broker);
      for (const asked of open.filter((each) => !announced.has(key(each)))) {
        const message = [question(asked), ...particulars(asked)].join(" ");
        app.tell("warning", message, buttons(app, asked));
      }
      announced = new Set(open.map(key));
    }),
  );
}

/** Asks one question again in a dialog: `asked`, or else the one that the user picks. */
export async function askAgain(app: App, asked?: Asked): Promise<void> {
  const chosen = asked ?? (await choose(allPrompts(app.broker)));
  if (!chosen) return;
  const detail = particulars(chosen).join("\n\n");
  await (
    await ui.dialog(question(chosen), detail, buttons(app, chosen))
  )?.();
}

export async function answer(app: App, asked: Asked, reply: Answer): Promise<void> {
  // A toast outlives its question, and the next broker may give the same id to another.
  if (!allPrompts(app.broker).some((open) => key(open) === key(asked))) {
    const message = l10n.t("That question is no longer open, so nothing was changed.");
    app.tell("info", message, { [l10n.t("Show Chats")]: showView });
    return;
  }
  const params = { chat: asked.chat.id, prompt: asked.prompt.id, answer: reply };
  await app.broker.request("answer", params);
}

export function question({ chat, prompt }: Asked): string {
  const title = words.title(chat);
  return {
    client: l10n.t("Allow “{0}” to send notifications to the chat “{1}”?", prompt.client, title),
    steering: l10n.t("Allow “{0}” to interrupt running turns in “{1}”?", prompt.client, title),
    autoApprove: l10n.t("Wake “{0}” although it runs tools without asking you?", title),
  }[prompt.kind];
}

/** What the user needs in order to decide. The sender's own words come last. */
export function particulars({ prompt }: Asked): string[] {
  const risk = {
    client: "",
    steering: l10n.t("Its text would reach the agent in the middle of a task."),
    autoApprove: l10n.t("A notification could make it run commands while you are away."),
  }[prompt.kind];
  return [
    risk,
    prompt.process && l10n.t("Sent by {0}.", prompt.process),
    prompt.preview && l10n.t("Message: “{0}”", prompt.preview),
  ].filter(Boolean);
}

function buttons(app: App, asked: Asked): ui.Buttons<Task> {
  const reply = (value: Answer) => () => answer(app, asked, value);
  const stores = asked.prompt.kind === "client";
  return {
    [l10n.t("Allow for Now")]: reply("allow"),
    ...(stores && { [l10n.t("Always")]: reply("always") }),
    [l10n.t("Not Now")]: reply("notNow"),
    ...(stores && { [l10n.t("Never")]: reply("never") }),
  };
}

async function choose(open: readonly Asked[]): Promise<Asked | undefined> {
  if (open.length <= 1) return open[0];
  const rows = open.map((asked) => ({
    value: asked,
    label: question(asked),
    icon: "shield",
  }));
  const placeholder = l10n.t("Choose a request to answer");
  return ui.pick({ title: l10n.t("Waiting for Your Approval"), placeholder }, rows);
}

function key({ run, chat, prompt }: Asked): string {
  return JSON.stringify([run, chat.id, prompt.id]);
}
