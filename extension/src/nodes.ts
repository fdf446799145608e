// What the rows of the tree stand for. A command run on a row gets its node.

import type { Broker } from "./broker";
import type * as protocol from "./protocol";

export type Shelf = "held" | "review" | "leftovers" | "delivered";

export type Node = { readonly chat: protocol.ChatInfo } & (
  | { kind: "channel"; channel: protocol.ChannelState }
  | { kind: "stored"; stored: protocol.StoredChat }
  | { kind: "problem"; failure: protocol.Failure }
  | { kind: "prompt"; prompt: protocol.Prompt; run: number }
  | { kind: "shelf"; shelf: Shelf; messages: protocol.MessageInfo[] }
  | { kind: "message"; shelf: Shelf; message: protocol.MessageInfo }
  | { kind: "clients"; clients: protocol.ClientState[] }
  | { kind: "client"; client: protocol.ClientState }
);

export type NodeOf<K extends Node["kind"]> = Extract<Node, { kind: K }>;

export function roots({ state, stored }: Broker): Node[] {
  return [
    ...state.channels.map((channel): Node => ({ kind: "channel", chat: channel.chat, channel })),
    ...stored.map((entry): Node => ({ kind: "stored", chat: entry.chat, stored: entry })),
  ];
}

export function children(node: Node, run: number): Node[] {
  const { chat } = node;
  const shelf = (name: Shelf, messages: protocol.MessageInfo[]): Node[] =>
    messages.length > 0 ? [{ kind: "shelf", chat, shelf: name, messages }] : [];
  switch (node.kind) {
    case "channel": {
      const { problem, held, review, clients, delivered } = node.channel;
      return [
        ...(problem ? [{ kind: "problem", chat, failure: problem } as const] : []),
        ...prompts(node.channel, run),
        ...shelf("held", held),
        ...shelf("review", review),
        ...(clients.length > 0 ? [{ kind: "clients", chat, clients } as const] : []),
        ...shelf("delivered", delivered.toReversed()),
      ];
    }
    case "stored":
      return shelf("leftovers", node.stored.leftovers);
    case "shelf":
      return node.messages.map((message) => ({
        kind: "message",
        chat,
        shelf: node.shelf,
        message,
      }));
    case "clients":
      return node.clients.map((client) => ({ kind: "client", chat, client }));
    case "problem":
    case "prompt":
    case "message":
    case "client":
      return [];
  }
}

export function prompts(channel: protocol.ChannelState, run: number): NodeOf<"prompt">[] {
  return channel.prompts.map((prompt) => ({ kind: "prompt", chat: channel.chat, prompt, run }));
}

/** Every question that the user has not answered. */
export function allPrompts({ state, run }: Broker): NodeOf<"prompt">[] {
  return state.channels.flatMap((channel) => prompts(channel, run));
}

/** How many messages will not go unless the user says so. */
export function reviewCount({ state, stored }: Broker): number {
  const lists = [...state.channels.map((c) => c.review), ...stored.map((s) => s.leftovers)];
  return lists.flat().length;
}
