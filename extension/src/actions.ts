// What the user can do to a channel or a message.

import { l10n } from "vscode";

import type { App } from "./app";
import { showCard } from "./card";
import { askName, askToken } from "./credential";
import { reopenOne } from "./lifecycle";
import type { Node, NodeOf } from "./nodes";
import type { ChatInfo, MessageKey } from "./protocol";
import { command } from "./tasks";
import * as ui from "./ui";
import * as words from "./words";

/** The chat that a command from the palette is about. */
export async function chooseOpenChat(app: App): Promise<ChatInfo | undefined> {
  const { channels } = app.broker.state;
  if (channels.length === 0) {
    const buttons = { [l10n.t("Choose a Chat")]: command("chatpipe.open") };
    app.tell("info", l10n.t("No chat is open to notifications."), buttons);
  }
  if (channels.length <= 1) return channels[0]?.chat;
  const rows = channels.map((channel) => ({
    value: channel.chat,
    label: words.title(channel.chat),
    icon: "plug",
    description: words.channelStatus(channel),
  }));
  return ui.pick({ title: "chatpipe", placeholder: l10n.t("Choose an open chat") }, rows);
}

export async function rename(app: App, chat: ChatInfo): Promise<void> {
  const old = app.broker.channel(chat.id)?.name ?? "";
  const title = l10n.t("Rename the Pipe of “{0}”", words.title(chat));
  const note = l10n.t("The token changes too, and senders are disconnected.");
  const name = await askName(title, old, note);
  if (name === undefined || name === old) return;
  await app.broker.request("rename", { chat: chat.id, name });
  await showCard(app, chat);
}

export async function rotate(app: App, chat: ChatInfo): Promise<void> {
  const choice = await askToken(
    l10n.t("Rotate the Token of “{0}”", words.title(chat)),
    l10n.t("The old token stops working at once, and senders need your approval again"),
  );
  if (!choice) return;
  await app.broker.request("rotate", { chat: chat.id, token: choice.token ?? null });
  await showCard(app, chat);
}

export async function revoke(app: App, chat: ChatInfo): Promise<void> {
  const agreed = await ui.confirm(
    l10n.t("Close “{0}” to notifications?", words.title(chat)),
    l10n.t("Its pipe and token stop working at once. Held messages are kept for your review."),
    l10n.t("Revoke"),
  );
  if (!agreed) return;
  await app.broker.request("revoke", { chat: chat.id });
  await app.broker.refresh();
}

/** Takes a closed chat off the list, with whatever is stored for it. */
export async function forget(app: App, { chat, stored }: NodeOf<"stored">): Promise<void> {
  const messages = stored.leftovers.map(({ key }) => key);
  const losses = [
    stored.pinned && l10n.t("Its pinned credential will never work again."),
    messages.length > 0 && l10n.t("Its undelivered messages will be discarded."),
  ].filter(Boolean);
  const question = l10n.t("Forget “{0}”?", words.title(chat));
  if (losses.length > 0 && !(await ui.confirm(question, losses.join(" "), l10n.t("Forget"))))
    return;
  await app.broker.request("revoke", { chat: chat.id });
  if (messages.length > 0) await app.broker.request("discard", { chat: chat.id, messages });
  await app.broker.refresh();
}

export async function deliverNow(app: App, chat: ChatInfo, node?: Node): Promise<void> {
  const stored = app.broker.stored.find((entry) => entry.chat.id === chat.id);
  if (stored) {
    const agreed = await ui.confirm(
      l10n.t("Reopen {0} to notifications?", words.titles([chat])),
      l10n.t("Messages can be delivered only to an open chat."),
      l10n.t("Reopen and Deliver"),
    );
    if (agreed) await reopenOne(app, stored, false);
    if (!app.broker.channel(chat.id)) return;
  } else if (node?.kind === "shelf" && node.shelf === "review" && node.messages.length > 1) {
    const reasons = node.messages.map(({ review }) => review && words.review(review)[1]);
    const question = l10n.t("Deliver {0} messages?", node.messages.length);
    const detail = [...new Set(reasons)].join("\n");
    if (!(await ui.confirm(question, detail, l10n.t("Deliver Now")))) return;
  }
  await app.broker.request("deliverNow", { chat: chat.id, messages: keys(node) });
}

export async function discard(app: App, node: NodeOf<"shelf" | "message">): Promise<void> {
  const messages = keys(node) ?? [];
  const agreed =
    messages.length === 1 ||
    (await ui.confirm(
      l10n.t("Discard {0} messages?", messages.length),
      l10n.t("They will not reach the chat, and their text is erased."),
      l10n.t("Discard"),
    ));
  if (!agreed) return;
  await app.broker.request("discard", { chat: node.chat.id, messages });
  await app.broker.refresh();
}

/** The messages that the user saw under `node`, and none that arrived since. */
function keys(node: Node | undefined): MessageKey[] | null {
  if (node?.kind === "message") return [node.message.key];
  return node?.kind === "shelf" ? node.messages.map(({ key }) => key) : null;
}
