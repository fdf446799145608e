// Draws the tree of chats, questions, messages and clients.
//
// Labels, descriptions and tooltips are plain strings, which the tree never parses.

import * as vscode from "vscode";
import { l10n, TreeItemCollapsibleState as Folding } from "vscode";

import type { App } from "./app";
import { describe, headline } from "./failures";
import { allPrompts, children, type Node, type NodeOf, reviewCount, roots } from "./nodes";
import { particulars, question } from "./prompts";
import type { HoldReason } from "./protocol";
import * as words from "./words";

type Look = Pick<vscode.TreeItem, keyof vscode.TreeItem>;

/** The holds that Deliver Now lifts. */
const LIFTABLE: readonly HoldReason[] = ["paused", "rewound", "stopped", "failed", "wakeBudget"];

export function showTree(app: App): void {
  const { broker } = app;
  const view = vscode.window.createTreeView<Node>("chatpipe.chats", {
    treeDataProvider: {
      onDidChangeTreeData: broker.onDidChange,
      getChildren: (node) => (node ? children(node, broker.run) : roots(broker)),
      getTreeItem: (node) => {
        const look = draw(node);
        // Ids keep a row's folding and selection while the state changes around it.
        const id = JSON.stringify([node.chat.id, node.kind, look.id]);
        return Object.assign(new vscode.TreeItem(""), look, { id });
      },
    },
  });
  app.own(
    view,
    broker.onDidChange(() => {
      const value = allPrompts(broker).length + reviewCount(broker);
      view.badge = { value, tooltip: l10n.t("Waiting for you: {0}", value) };
      view.message = broker.state.paused ? l10n.t("All chats are paused. Messages are held.") : "";
    }),
    // Another window or a terminal may have closed a chat while the view was hidden.
    view.onDidChangeVisibility(({ visible }) => {
      if (visible && broker.health === "running") app.spawn(() => broker.refresh());
    }),
  );
}

function draw(node: Node): Look {
  switch (node.kind) {
    case "channel":
      return drawChannel(node);
    case "stored":
      return {
        label: words.title(node.chat),
        description: words.joined(l10n.t("closed"), node.stored.pinned && l10n.t("pinned")),
        tooltip: l10n.t("This chat was open before. Nothing can reach it until you reopen it."),
        iconPath: icon("debug-disconnect", "disabledForeground"),
        collapsibleState: node.stored.leftovers.length > 0 ? Folding.Expanded : Folding.None,
        contextValue: "stored",
      };
    case "problem":
      return {
        label: headline(node.failure.kind),
        tooltip: describe(node.failure),
        iconPath: icon("error", "list.errorForeground"),
        command: onClick("chatpipe.explain", node),
      };
    case "prompt":
      return drawPrompt(node);
    case "shelf":
      return drawShelf(node);
    case "message":
      return drawMessage(node);
    case "clients":
      return {
        label: l10n.t("Clients"),
        description: String(node.clients.length),
        iconPath: icon("server-process"),
        collapsibleState: Folding.Expanded,
      };
    case "client":
      return drawClient(node);
  }
}

function drawChannel({ chat, channel }: NodeOf<"channel">): Look {
  const healthy = channel.hold === "paused" ? icon("debug-pause") : icon("plug", "charts.green");
  return {
    label: words.title(chat),
    description: words.channelStatus(channel),
    tooltip: lines(
      words.title(chat),
      l10n.t("Pipe: {0}", channel.name),
      channel.pinned && l10n.t("The credential is pinned."),
      channel.callers && l10n.t("Its own MCP servers and terminals can reach it."),
      channel.hold && words.hold(channel.hold)[1],
    ),
    iconPath: channel.problem ? icon("plug", "list.errorForeground") : healthy,
    collapsibleState: Folding.Expanded,
    contextValue: tags(
      "channel",
      channel.paused ? "paused" : "flowing",
      channel.pinned ? "pinned" : "loose",
    ),
  };
}

function drawPrompt(node: NodeOf<"prompt">): Look {
  const { id, kind, client, preview } = node.prompt;
  const label = {
    client: l10n.t("Allow “{0}”?", client),
    steering: l10n.t("Let “{0}” steer?", client),
    autoApprove: l10n.t("Allow unattended tools?"),
  }[kind];
  return {
    id: String(id),
    label,
    description: preview,
    tooltip: lines(question(node), ...particulars(node)),
    iconPath: icon("shield", "list.warningForeground"),
    command: onClick("chatpipe.answer", node),
    contextValue: "prompt",
  };
}

function drawShelf({ shelf, messages }: NodeOf<"shelf">): Look {
  const look = {
    held: { label: l10n.t("Held"), iconPath: icon("inbox") },
    review: { label: l10n.t("To Review"), iconPath: icon("eye") },
    leftovers: { label: l10n.t("Not Delivered"), iconPath: icon("eye") },
    delivered: { label: l10n.t("Delivered"), iconPath: icon("history") },
  }[shelf];
  return {
    ...look,
    id: shelf,
    description: String(messages.length),
    collapsibleState: Folding.Expanded,
    contextValue: tags(
      shelf !== "delivered" && "discardable",
      shelf !== "delivered" && messages.some(({ hold }) => isDeliverable(hold)) && "deliverable",
    ),
  };
}

function drawMessage(node: NodeOf<"message">): Look {
  const { message, shelf } = node;
  const { hold, review } = message;
  const [reason, advice] = hold ? words.hold(hold) : review ? words.review(review) : [];
  const pending = hold ? icon("mail") : icon("warning", "list.warningForeground");
  return {
    id: `${shelf} ${String(message.key)}`,
    label: message.label,
    description: words.joined(reason ?? words.clock(message.time), message.summary),
    tooltip: lines(
      `${message.label}: ${message.summary}`,
      l10n.t("From “{0}”, {1}, {2} bytes", message.client, words.date(message.time), message.bytes),
      l10n.t("Id: {0}", message.id),
      advice,
    ),
    iconPath: shelf === "delivered" ? icon("check") : pending,
    command: onClick("chatpipe.view", node),
    contextValue: tags(
      "message",
      shelf !== "delivered" && hold !== "sending" && "discardable",
      shelf !== "delivered" && isDeliverable(hold) && "deliverable",
    ),
  };
}

function drawClient({ client }: NodeOf<"client">): Look {
  const description = words.joined(
    words.approval(client.approval),
    client.steering && l10n.t("may steer"),
    client.connections > 0 && l10n.t("connected"),
  );
  const refused = client.approval === "never" || client.approval === "notNow";
  return {
    id: client.name,
    label: client.display,
    description,
    tooltip: lines(client.display, description),
    iconPath: icon(refused ? "circle-slash" : "terminal"),
    contextValue: tags("client", (client.approval !== "undecided" || client.steering) && "decided"),
  };
}

function isDeliverable(hold: HoldReason | null | undefined): boolean {
  return !hold || LIFTABLE.includes(hold);
}

function icon(id: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(id, color ? new vscode.ThemeColor(color) : undefined);
}

function onClick(command: string, node: Node): vscode.Command {
  return { command, title: "", arguments: [node] };
}

function lines(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n");
}

/** The words that the menus in package.json match. */
function tags(...parts: (string | false)[]): string {
  return parts.filter(Boolean).join(" ");
}
