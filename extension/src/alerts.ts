// Tells the user when messages stop flowing for a reason that is not of their own making.

import { l10n } from "vscode";

import type { App } from "./app";
import { describe, remedies } from "./failures";
import type { ChannelState, ReviewReason } from "./protocol";
import { command, showView } from "./tasks";
import * as words from "./words";

const SURPRISES: readonly ReviewReason[] = ["uncertain", "refused", "attachment"];

export function raiseAlerts(app: App): void {
  const { broker } = app;
  let last = broker.state;
  app.own(
    broker.onDidChange(() => {
      for (const channel of broker.state.channels) {
        const before = last.channels.find(({ chat }) => chat.id === channel.chat.id);
        // What a chat already has when it opens is part of the offer to reopen it.
        if (before) compare(app, before, channel);
      }
      last = broker.state;
    }),
    broker.onDidNotify((notification) => {
      if (notification.method !== "closed") return;
      const { chat, failure } = notification.params;
      const closed = l10n.t("“{0}” was closed to notifications.", words.title(chat));
      const buttons = remedies(failure.kind, command("chatpipe.open"));
      app.tell("warning", `${closed} ${describe(failure)}`, buttons);
      app.spawn(() => broker.refresh());
    }),
  );
}

function compare(app: App, before: ChannelState, now: ChannelState): void {
  const title = words.title(now.chat);
  const review = { [l10n.t("Review")]: showView };
  const known = new Set(before.review.map(({ key }) => key));
  const reason = now.review
    .map((message) => (known.has(message.key) ? undefined : message.review))
    .find((each) => each && SURPRISES.includes(each));
  if (reason) {
    const message = l10n.t("A message for “{0}” needs your review.", title);
    app.tell("warning", `${message} ${words.review(reason)[1]}`, review);
  }
  if (isOverBudget(now) && !isOverBudget(before)) {
    const deliver = () => app.broker.request("deliverNow", { chat: now.chat.id });
    const message = l10n.t(
      "“{0}” has been woken many times since you last wrote in it, so its messages are now held.",
      title,
    );
    app.tell("warning", message, { [l10n.t("Deliver Now")]: deliver, ...review });
  }
}

function isOverBudget({ held }: ChannelState): boolean {
  return held.some(({ hold }) => hold === "wakeBudget");
}
