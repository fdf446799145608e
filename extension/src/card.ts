// The credential card: the ways of handing a channel's pipe and token to a sender.
//
// The token is fetched when it is used. It is never shown, stored or typed into a terminal.

import * as path from "node:path";
import * as vscode from "vscode";
import { l10n } from "vscode";

import type { App } from "./app";
import { inert } from "./inert";
import type { ChatInfo } from "./protocol";
import * as snippets from "./snippets";
import * as ui from "./ui";
import * as words from "./words";

const COPIES = {
  pipe: ({ pipe }: snippets.Target) => pipe,
  token: ({ token }: snippets.Target) => token ?? "",
  sh: snippets.sh,
  powerShell: snippets.powerShell,
  python: snippets.python,
};

type Copy = keyof typeof COPIES;
type Choice = Copy | "terminal" | "test";

/** Shows the card. It stays open after a copy, since a sender needs both pipe and token. */
export async function showCard(app: App, chat: ChatInfo): Promise<void> {
  const title = l10n.t("“{0}” Is Open to Notifications", words.title(chat));
  const placeholder = l10n.t("Try it, or copy what a sender needs. Escape closes this card.");
  let copied: Copy | undefined;
  for (;;) {
    const rows = cardRows(await target(app, chat), copied);
    const choice = await ui.pick({ title, placeholder, active: copied, sticky: true }, rows);
    if (choice === undefined) return;
    if (choice === "terminal") return newTerminal(app, chat);
    if (choice === "test") return sendTest(app, chat);
    await vscode.env.clipboard.writeText(COPIES[choice](await target(app, chat)));
    copied = choice;
  }
}

function cardRows({ pipe, token }: snippets.Target, copied: Copy | undefined): ui.Rows<Choice> {
  const copy = (value: Copy, label: string, description?: string): ui.Row<Choice> => ({
    value,
    label,
    icon: value === copied ? "check" : "copy",
    description: words.joined(value === copied && l10n.t("copied"), description),
  });
  const pinnedEarlier = token === undefined;
  const lacking = pinnedEarlier ? l10n.t("without the pinned token, which only you have") : "";
  return [
    {
      value: "terminal",
      label: l10n.t("New Terminal for This Chat"),
      icon: "terminal",
      description: "cargo test 2>&1 | chatpipe send",
    },
    { value: "test", label: l10n.t("Send a Test Message"), icon: "send" },
    l10n.t("credential"),
    copy("pipe", l10n.t("Copy the Pipe"), pipe),
    ...(token ? [copy("token", l10n.t("Copy the Token"), "•".repeat(12))] : []),
    l10n.t("ready to paste"),
    copy("sh", l10n.t("Copy Lines for sh"), lacking),
    copy("powerShell", l10n.t("Copy Lines for PowerShell"), lacking),
    copy("python", l10n.t("Copy Lines for Python"), lacking),
  ];
}

export async function newTerminal(app: App, chat: ChatInfo): Promise<void> {
  const { pipe, token, program } = await target(app, chat);
  // VS Code replaces `${…}` in a terminal's environment, and has no escape for it.
  if (`${pipe} ${token ?? ""}`.includes("${")) {
    const message = l10n.t("VS Code would rewrite this name or token. Copy the lines instead.");
    app.tell("warning", message, { [l10n.t("Show Credential")]: () => showCard(app, chat) });
    return;
  }
  const advice =
    token === undefined
      ? l10n.t("Set CHATPIPE_TOKEN to the token that you pinned, then try: {0}", TRY)
      : l10n.t("Programs in this terminal can wake the chat. Try: {0}", TRY);
  const terminal = vscode.window.createTerminal({
    name: inert(words.title(chat)),
    iconPath: new vscode.ThemeIcon("plug"),
    message: advice,
    // Otherwise VS Code writes the environment to disk, to revive the terminal after a restart.
    isTransient: true,
    env: {
      CHATPIPE_PIPE: pipe,
      CHATPIPE_TOKEN: token ?? null,
      PATH: [process.env["PATH"], path.dirname(program)].filter(Boolean).join(path.delimiter),
    },
  });
  terminal.show();
}

const TRY = 'chatpipe send "Hello"';

export async function sendTest(app: App, chat: ChatInfo): Promise<void> {
  const text = l10n.t("This is a test. Reply with one short line to say that it arrived.");
  await app.broker.request("sendTest", { chat: chat.id, text });
}

async function target(app: App, chat: ChatInfo): Promise<snippets.Target> {
  const { pipe, token } = await app.broker.request("credential", { chat: chat.id });
  return { pipe, token: token ?? undefined, program: app.settings.program };
}
