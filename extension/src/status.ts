// The status bar item, and the context keys that decide which commands are offered.

import * as vscode from "vscode";
import { l10n } from "vscode";

import type { App } from "./app";
import type { Broker } from "./broker";
import { inert } from "./inert";
import { allPrompts, reviewCount } from "./nodes";
import * as words from "./words";

interface Status {
  readonly icon: string;
  readonly text: string;
  readonly tooltip: string;
  readonly command?: string;
  readonly alarm?: "warning" | "error" | undefined;
}

export function showStatus(app: App): void {
  const { broker } = app;
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "chatpipe";
  const keys = new Map<string, unknown>();
  const update = () => {
    const status = summarize(broker);
    if (status) {
      item.text = `$(${status.icon}) ${status.text}`;
      item.tooltip = inert(status.tooltip);
      item.accessibilityInformation = { label: `chatpipe: ${status.text}`, role: "button" };
      item.command = status.command ?? "chatpipe.chats.focus";
      item.backgroundColor =
        status.alarm && new vscode.ThemeColor(`statusBarItem.${status.alarm}Background`);
      item.show();
    } else {
      item.hide();
    }
    for (const [key, value] of Object.entries(contextKeys(broker))) {
      if (keys.get(key) === value) continue;
      keys.set(key, value);
      void vscode.commands.executeCommand("setContext", `chatpipe.${key}`, value);
    }
  };
  app.own(item, broker.onDidChange(update));
}

function contextKeys(broker: Broker): Record<string, string | boolean> {
  const { channels, paused } = broker.state;
  return {
    health: broker.health,
    paused,
    hasChannels: channels.length > 0,
    hasPrompts: allPrompts(broker).length > 0,
    hasDelivered: channels.some(({ delivered }) => delivered.length > 0),
    hasAllowed: channels.some(({ clients }) =>
      clients.some(({ approval }) => approval === "allowed" || approval === "always"),
    ),
  };
}

/** What to show. A window that does not use chatpipe shows nothing. */
function summarize(broker: Broker): Status | undefined {
  const { channels, paused } = broker.state;
  if (broker.health === "down") {
    const tooltip = l10n.t("The broker is not running. Click to start it.");
    const command = "chatpipe.restartBroker";
    return { icon: "error", text: "chatpipe", tooltip, command, alarm: "error" };
  }
  if (channels.length + broker.stored.length === 0) return undefined;
  const held = channels.flatMap((channel) => channel.held).length;
  const asking = allPrompts(broker).length;
  const review = reviewCount(broker);
  const broken = channels.some(({ problem, hold }) => problem ?? hold === "unreachable");
  const healthy = channels.length === 0 ? "debug-disconnect" : paused ? "debug-pause" : "plug";
  return {
    icon: broken ? "warning" : healthy,
    text: words.joined(
      channels.length > 0 && l10n.t("{0} open", channels.length),
      broker.stored.length > 0 && l10n.t("{0} closed", broker.stored.length),
      held > 0 && l10n.t("{0} held", held),
      asking > 0 && l10n.t("{0} to approve", asking),
      review > 0 && l10n.t("{0} to review", review),
    ),
    tooltip: [
      "chatpipe",
      ...channels.map((c) => `${words.title(c.chat)}: ${words.channelStatus(c)}`),
      ...broker.stored.map(({ chat }) => `${words.title(chat)}: ${l10n.t("closed")}`),
    ].join("\n"),
    ...(asking > 0 && { command: "chatpipe.answer" }),
    alarm: broken ? "error" : asking > 0 ? "warning" : undefined,
  };
}
