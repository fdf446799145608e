// Generated from schema/json/control.schema.json by `npm run generate`.

/**
 * What passes over the control protocol
 */
export type Control = Request | Notification | ChatList | Credential | Suggestion | StoredChat;
/**
 * What the user asks of the broker. A failure is a JSON-RPC error whose `data` is a `Failure`.
 */
export type Request =
  | {
      method: "listChats";
      params: {
        folders?: string[] | null;
      };
    }
  | {
      method: "suggest";
      params: {};
    }
  | {
      method: "open";
      params: OpenOptions;
    }
  | {
      method: "credential";
      params: {
        chat: ChatId;
      };
    }
  | {
      method: "rename";
      params: {
        chat: ChatId;
        name: string;
      };
    }
  | {
      method: "rotate";
      params: {
        chat: ChatId;
        token?: string | null;
      };
    }
  | {
      method: "pin";
      params: {
        chat: ChatId;
        pinned: boolean;
      };
    }
  | {
      method: "revoke";
      params: {
        chat: ChatId;
      };
    }
  | {
      method: "pause";
      params: {
        chat?: ChatId | null;
        paused: boolean;
      };
    }
  | {
      method: "answer";
      params: {
        answer: Answer;
        chat: ChatId;
        prompt: number;
      };
    }
  | {
      method: "decide";
      params: {
        answer: Answer;
        chat: ChatId;
        client: string;
      };
    }
  | {
      method: "withdraw";
      params: {
        chat: ChatId;
        client: string;
      };
    }
  | {
      method: "deliverNow";
      params: {
        chat: ChatId;
        messages?: MessageKey[] | null;
      };
    }
  | {
      method: "discard";
      params: {
        chat: ChatId;
        messages: MessageKey[];
      };
    }
  | {
      method: "view";
      params: {
        chat: ChatId;
        message: MessageKey;
      };
    }
  | {
      method: "sendTest";
      params: {
        chat: ChatId;
        text: string;
      };
    }
  | {
      method: "state";
      params: {};
    }
  | {
      method: "storedChats";
      params: {
        folders?: string[] | null;
      };
    }
  | {
      method: "readAudit";
      params: {
        id?: string | null;
        limit: number;
      };
    };
/**
 * Names one chat. It contains the chat's UUID and stays the same across restarts.
 */
export type ChatId = string;
/**
 * The user's answer to a prompt.
 */
export type Answer = "allow" | "always" | "notNow" | "never";
/**
 * Names one message within a chat. Unlike a message's `id`, it does not depend on the client.
 */
export type MessageKey = number;
/**
 * What the broker says unasked.
 */
export type Notification =
  | {
      method: "state";
      params: BrokerState;
    }
  | {
      method: "audit";
      params: {
        /**
         * The lines, oldest first.
         */
        entries: AuditEntry[];
      };
    }
  | {
      method: "closed";
      params: {
        chat: ChatInfo;
        failure: Failure;
      };
    };
/**
 * Where a chat runs.
 */
export type ChatKind = "agentHost" | "local" | "console";
/**
 * What the user decided about a client.
 */
export type Approval = "undecided" | "allowed" | "always" | "notNow" | "never";
/**
 * Why a message is not being delivered yet.
 */
export type HoldReason =
  | "approval"
  | "autoApprove"
  | "paused"
  | "rewound"
  | "archived"
  | "unreachable"
  | "notReady"
  | "needsInput"
  | "busy"
  | "userQueue"
  | "stopped"
  | "failed"
  | "wakeBudget"
  | "store"
  | "sending";
/**
 * Why a message will not go unless the user says so.
 */
export type ReviewReason =
  "leftover" | "uncertain" | "revoked" | "denied" | "refused" | "attachment";
/**
 * The cases of failure that call for different actions.
 */
export type FailureKind =
  | "unreachable"
  | "unsupportedHost"
  | "debugPortOff"
  | "restartNeeded"
  | "unknownChat"
  | "notOpenable"
  | "chatTaken"
  | "nameTaken"
  | "notOpen"
  | "invalidInput"
  | "store"
  | "system";
/**
 * The questions that the broker asks.
 */
export type PromptKind = "client" | "steering" | "autoApprove";

/**
 * The user's choices when opening a chat.
 */
export interface OpenOptions {
  /**
   * Clients that are allowed without a prompt while the channel is open.
   */
  allow?: string[];
  /**
   * Allow every client that holds the token, except those stored as Never.
   */
  allowAll?: boolean;
  /**
   * Wake the chat even if it approves tools by itself.
   */
  allowAutoApprove?: boolean;
  /**
   * Clients that are allowed, and may steer, without a prompt.
   */
  allowSteering?: string[];
  /**
   * Let the chat's own MCP servers and terminals reach it.
   */
  callers?: boolean;
  chat?: ChatId;
  limits?: Limits;
  /**
   * The pipe's name. Absent is the pinned name, or else a generated one.
   */
  name?: string | null;
  /**
   * Keep the credential working after a restart. Without it an earlier pin is not used, but kept.
   */
  pin?: boolean;
  /**
   * Deliver what an earlier run left, uncertain messages excepted.
   */
  resume?: boolean;
  /**
   * The token, which may be empty. Absent is the pinned token, or else a generated one.
   */
  token?: string | null;
}
/**
 * The limits in force on a channel. The user sets them when opening it.
 */
export interface Limits {
  /**
   * How many messages a client may send at once.
   */
  burst?: number;
  /**
   * The most attachments in one message and in one turn.
   */
  maxAttachments?: number;
  /**
   * The most initialized connections. Past it, the client with the most loses its idlest.
   */
  maxConnections?: number;
  /**
   * The most bytes in one line. Before `initialize` it is 64 KiB.
   */
  maxFrameBytes?: number;
  /**
   * The most messages held for the chat. One client can fill three quarters of the room that
   * the others leave.
   */
  maxHeld?: number;
  /**
   * The most bytes held for the chat, shared in the same way.
   */
  maxHeldBytes?: number;
  /**
   * The most characters in `label`, `clientName`, `id`, `topic` and an attachment's `name`.
   */
  maxLabelChars?: number;
  /**
   * The most UTF-8 bytes in one message and in one turn. Text attachments count.
   */
  maxTextBytes?: number;
  /**
   * How many messages a client may send each second, over time. 0 is no limit.
   */
  ratePerSecond?: number;
  /**
   * The most turns started in an hour with no user turn between them. 0 is no limit.
   */
  wakeBudget?: number;
}
/**
 * Everything that is open.
 */
export interface BrokerState {
  /**
   * The open channels.
   */
  channels: ChannelState[];
  /**
   * Whether every channel is paused.
   */
  paused: boolean;
}
/**
 * One open chat.
 */
export interface ChannelState {
  /**
   * Whether the chat's own MCP servers and terminals may reach it.
   */
  callers: boolean;
  chat: ChatInfo;
  /**
   * The clients that are connected, have messages, or have been decided on.
   */
  clients: ClientState[];
  /**
   * The last delivered messages, oldest first. They are kept in memory only.
   */
  delivered: MessageInfo[];
  /**
   * The messages that wait for delivery, oldest first.
   */
  held: MessageInfo[];
  /**
   * Why a message from an allowed client would be held now. `null` if it would go at once.
   */
  hold?: HoldReason | null;
  /**
   * The pipe's name.
   */
  name: string;
  /**
   * Whether this channel itself is paused.
   */
  paused: boolean;
  /**
   * Whether the credential will work after a restart.
   */
  pinned: boolean;
  /**
   * What is wrong with the host, the store or the audit log, if anything.
   */
  problem?: Failure | null;
  /**
   * The questions that the user has not answered, oldest first.
   */
  prompts: Prompt[];
  /**
   * The messages that will not go unless the user says so, oldest first.
   */
  review: MessageInfo[];
}
/**
 * A chat that the user can pick.
 */
export interface ChatInfo {
  /**
   * Whether a turn is running.
   */
  busy: boolean;
  /**
   * The paths of the folders that the chat works in.
   */
  folders: string[];
  id: ChatId;
  kind: ChatKind;
  /**
   * When the chat last changed, if known.
   */
  lastActivity?: number | null;
  /**
   * The title that VS Code shows.
   */
  title: string;
}
/**
 * A program that sends to a channel.
 */
export interface ClientState {
  approval: Approval;
  /**
   * How many connections it has.
   */
  connections: number;
  /**
   * The name as one clean line.
   */
  display: string;
  /**
   * The name it claims, exactly as sent: it may span lines. `withdraw` takes this.
   */
  name: string;
  /**
   * Whether it may steer.
   */
  steering: boolean;
}
/**
 * A message, without its text.
 */
export interface MessageInfo {
  /**
   * Its size with attachments.
   */
  bytes: number;
  /**
   * The sender's name.
   */
  client: string;
  /**
   * Why it is held. `null` unless it is in `held`.
   */
  hold?: HoldReason | null;
  /**
   * The id that its sender knows.
   */
  id: string;
  key: MessageKey;
  /**
   * Its label.
   */
  label: string;
  /**
   * Why it is under review. `null` unless it is in `review` or `leftovers`.
   */
  review?: ReviewReason | null;
  /**
   * Its first line, in at most 80 characters.
   */
  summary: string;
  /**
   * When it was accepted.
   */
  time: number;
}
/**
 * Why something that the user asked for did not happen, and what to do about it.
 */
export interface Failure {
  /**
   * What to do next, in a sentence.
   */
  hint: string;
  kind: FailureKind;
  /**
   * What went wrong, in a short lowercase phrase.
   */
  message: string;
}
/**
 * A question for the user.
 */
export interface Prompt {
  /**
   * The name that the client claims. Empty for `autoApprove`.
   */
  client: string;
  /**
   * What `answer` takes. It is never reused while the broker runs.
   */
  id: number;
  kind: PromptKind;
  /**
   * The start of the message that raised the question.
   */
  preview: string;
  /**
   * The client's process as the operating system reports it. Empty if unknown.
   */
  process: string;
}
/**
 * One decision or outcome.
 */
export interface AuditEntry {
  /**
   * The message's size.
   */
  bytes?: number | null;
  /**
   * The channel's name.
   */
  channel: string;
  /**
   * The client's name.
   */
  client?: string | null;
  /**
   * The reason, or what else there is to say.
   */
  detail?: string | null;
  /**
   * What happened, as one word such as `accepted`, `delivered` or `refused`.
   */
  event: string;
  /**
   * The message's id.
   */
  id?: string | null;
  /**
   * The message's label.
   */
  label?: string | null;
  /**
   * The message's first line, in at most 80 characters.
   */
  summary?: string | null;
  /**
   * When it happened.
   */
  time: number;
}
/**
 * The chats that can be opened.
 */
export interface ChatList {
  /**
   * The chats, newest first.
   */
  chats: ChatInfo[];
  /**
   * Why some kind of chat could not be listed.
   */
  problems: Failure[];
}
/**
 * What a sender needs in order to reach a channel.
 */
export interface Credential {
  /**
   * The pipe's name.
   */
  name: string;
  /**
   * The pipe's full address.
   */
  pipe: string;
  /**
   * The token. `null` when it was pinned in an earlier run, since only its verifier is stored.
   */
  token?: string | null;
}
/**
 * A generated name and token that nothing uses yet.
 */
export interface Suggestion {
  /**
   * A pipe name.
   */
  name: string;
  /**
   * 32 random bytes as hex.
   */
  token: string;
}
/**
 * A chat that is not open, and what is stored for it.
 */
export interface StoredChat {
  /**
   * Whether its own MCP servers and terminals could reach it.
   */
  callers: boolean;
  chat: ChatInfo;
  /**
   * The messages that were never delivered, oldest first.
   */
  leftovers: MessageInfo[];
  /**
   * Whether opening it with `pin` restores the same credential.
   */
  pinned: boolean;
  /**
   * Whether its channel was still open when its broker ended.
   */
  wasOpen: boolean;
}
