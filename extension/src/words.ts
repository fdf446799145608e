// The user's words for what the broker reports.

import { env, l10n } from "vscode";

import { clip } from "./inert";
import type * as protocol from "./protocol";

/** A chat's title, short enough to leave room for the rest of a toast. */
export function title(chat: protocol.ChatInfo): string {
  return clip(chat.title, 60) || l10n.t("Untitled chat");
}

export function titles(chats: readonly protocol.ChatInfo[]): string {
  return new Intl.ListFormat(env.language).format(chats.map((chat) => `“${title(chat)}”`));
}

export function chatKind(kind: protocol.ChatKind): string {
  const words = { agentHost: l10n.t("Agent"), local: l10n.t("Local"), console: l10n.t("Console") };
  return words[kind];
}

/** A few words for a row, and a sentence that says what ends the hold. */
export function hold(reason: protocol.HoldReason): [string, string] {
  const words: Record<protocol.HoldReason, [string, string]> = {
    approval: [l10n.t("needs your approval"), l10n.t("Allow its client to let it through.")],
    autoApprove: [
      l10n.t("chat approves tools by itself"),
      l10n.t("Accept that for this chat, or set the chat back to asking before it runs tools."),
    ],
    paused: [l10n.t("paused"), l10n.t("Resume to let messages through.")],
    rewound: [
      l10n.t("chat was rolled back or moved"),
      l10n.t("Messages may be about work that is gone. Deliver or discard them."),
    ],
    archived: [l10n.t("chat is archived"), l10n.t("Unarchive the chat to let messages through.")],
    unreachable: [l10n.t("chat is unreachable"), l10n.t("Messages go once VS Code answers again.")],
    notReady: [
      l10n.t("chat is not ready"),
      l10n.t("Messages go once Copilot has started and you are signed in."),
    ],
    needsInput: [l10n.t("chat is waiting for you"), l10n.t("Answer the question in the chat.")],
    busy: [l10n.t("chat is busy"), l10n.t("Messages go when the running turn ends.")],
    userQueue: [l10n.t("your messages go first"), l10n.t("Messages go after those you queued.")],
    stopped: [
      l10n.t("you stopped the chat"),
      l10n.t("Write in the chat again, or choose Deliver Now."),
    ],
    failed: [l10n.t("last turn failed"), l10n.t("Write in the chat again, or choose Deliver Now.")],
    wakeBudget: [
      l10n.t("woken too often"),
      l10n.t("Write in the chat again, or choose Deliver Now."),
    ],
    store: [l10n.t("cannot write to disk"), l10n.t("Free some space in the state folder.")],
    sending: [l10n.t("delivering"), l10n.t("The message is on its way to the chat.")],
  };
  return words[reason];
}

/** A few words for a row, and a sentence that explains them. */
export function review(reason: protocol.ReviewReason): [string, string] {
  const words: Record<protocol.ReviewReason, [string, string]> = {
    leftover: [l10n.t("left from before"), l10n.t("It was still waiting when the chat closed.")],
    uncertain: [
      l10n.t("may have arrived"),
      l10n.t("Nothing proves that the agent got it. Look in the chat before you deliver it again."),
    ],
    revoked: [l10n.t("old credential"), l10n.t("The credential that sent it no longer works.")],
    denied: [l10n.t("client refused"), l10n.t("You refused the client that sent it.")],
    refused: [
      l10n.t("VS Code refused it"),
      l10n.t("VS Code would not take it as a notification, and chatpipe never writes as you."),
    ],
    attachment: [
      l10n.t("attachment moved"),
      l10n.t("An attached path is no longer inside the chat's folders."),
    ],
  };
  return words[reason];
}

export function approval(decision: protocol.Approval): string {
  const words: Record<protocol.Approval, string> = {
    undecided: l10n.t("not approved yet"),
    allowed: l10n.t("allowed for now"),
    always: l10n.t("always allowed"),
    notNow: l10n.t("refused for now"),
    never: l10n.t("never allowed"),
  };
  return words[decision];
}

/** What a channel is doing, in a few words. */
export function channelStatus(channel: protocol.ChannelState): string {
  const reason = channel.hold ?? channel.held[0]?.hold;
  return joined(
    channel.held.length > 0 && l10n.t("{0} held", channel.held.length),
    channel.review.length > 0 && l10n.t("{0} to review", channel.review.length),
    reason ? hold(reason)[0] : l10n.t("listening"),
  );
}

/** The parts that are there, with a dot between them. */
export function joined(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function ago(time: number): string {
  const minutes = Math.max(0, Math.floor((Date.now() - time) / 60_000));
  const format = new Intl.RelativeTimeFormat(env.language, { numeric: "auto" });
  if (minutes === 0) return l10n.t("just now");
  if (minutes < 60) return format.format(-minutes, "minute");
  if (minutes < 24 * 60) return format.format(-Math.floor(minutes / 60), "hour");
  return format.format(-Math.floor(minutes / (24 * 60)), "day");
}

const TIME = new Intl.DateTimeFormat(env.language, { timeStyle: "short" });
const DATE_AND_TIME = new Intl.DateTimeFormat(env.language, {
  dateStyle: "medium",
  timeStyle: "medium",
});

/** A time of day. Unlike `ago`, it stays true without a timer. */
export function clock(time: number): string {
  return TIME.format(time);
}

export function date(time: number): string {
  return DATE_AND_TIME.format(time);
}
