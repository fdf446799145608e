// "Open a Chat to Notifications": choose a chat, look over its credential, and open it.

import { l10n } from "vscode";

import type { App } from "./app";
import { showCard } from "./card";
import { Refused } from "./connection";
import { askName, askToken } from "./credential";
import { describe, headline, remedies } from "./failures";
import { needsDebugPort, setUpLocalChats } from "./localChats";
import type { ChatInfo, Failure } from "./protocol";
import { folders } from "./settings";
import { command, type Task } from "./tasks";
import * as ui from "./ui";
import * as words from "./words";

/** The user's choices. An absent name or token is left to the broker. */
interface Draft {
  name: string | undefined;
  token: string | undefined;
  pin: boolean;
  callers: boolean;
}

type Field = "open" | keyof Draft;

export async function chooseAndOpen(app: App, everywhere = false): Promise<void> {
  const title = l10n.t("Open a Chat to Notifications");
  const placeholder = l10n.t("Choose the chat that other programs may wake");
  const next = await ui.pick({ title, placeholder }, chatRows(app, everywhere));
  await next?.();
}

async function chatRows(app: App, everywhere: boolean): Promise<ui.Rows<Task>> {
  const within = everywhere ? null : folders();
  const { chats, problems } = await app.broker.request("listChats", { folders: within });
  const rows: (ui.Row<Task> | string)[] = chats.map((chat) => {
    const isOpen = app.broker.channel(chat.id) !== undefined;
    return {
      label: words.title(chat),
      icon: isOpen ? "plug" : chat.busy ? "loading~spin" : "comment-discussion",
      description: words.joined(
        isOpen && l10n.t("already open"),
        chat.busy && l10n.t("busy"),
        typeof chat.lastActivity === "number" && words.ago(chat.lastActivity),
        words.chatKind(chat.kind),
      ),
      detail: everywhere ? chat.folders.join(", ") : undefined,
      value: () => (isOpen ? showCard(app, chat) : openChat(app, chat)),
    };
  });
  if (chats.length === 0) {
    rows.push({
      label: l10n.t("Start a Chat"),
      icon: "add",
      detail: l10n.t(
        "None here yet. A chat is listed once you have written in it and VS Code has saved it.",
      ),
      value: command("workbench.action.chat.open"),
    });
  }
  rows.push("");
  if (within) {
    const label = l10n.t("Show Chats from Other Folders");
    rows.push({ label, icon: "folder", value: () => chooseAndOpen(app, true) });
  }
  return [...rows, ...problems.map((problem) => problemRow(app, problem))];
}

function problemRow(app: App, problem: Failure): ui.Row<Task> {
  return {
    label: l10n.t("Some chats may be missing"),
    icon: "warning",
    description: headline(problem.kind),
    value: () => {
      const buttons = remedies(problem.kind, () => chooseAndOpen(app));
      app.tell("warning", describe(problem), buttons);
      return Promise.resolve();
    },
  };
}

/** Lets the user edit the credential and choices for `chat`, then opens it. */
export async function openChat(app: App, chat: ChatInfo): Promise<void> {
  const [suggestion, stored] = await Promise.all([
    app.broker.request("suggest", {}),
    app.broker.request("storedChats", { folders: null }),
  ]);
  const before = stored.find((entry) => entry.chat.id === chat.id);
  const wasPinned = before?.pinned ?? false;
  const draft: Draft = { name: undefined, token: undefined, pin: wasPinned, callers: false };
  const title = l10n.t("Open “{0}”", words.title(chat));
  const placeholder = l10n.t("Press Enter to open, or choose something to change");
  let field: Field | undefined = "open";
  for (;;) {
    const keepsPin =
      wasPinned && draft.pin && draft.name === undefined && draft.token === undefined;
    const name = draft.name ?? suggestion.name;
    const rows = formRows(draft, keepsPin ? undefined : name);
    field = await ui.pick<Field>({ title, placeholder, active: field, sticky: true }, rows);
    switch (field) {
      case undefined:
        return;
      case "name":
        draft.name = (await askName(title, name)) ?? draft.name;
        field = "open";
        break;
      case "token":
        Object.assign(draft, await askToken(title));
        draft.pin &&= draft.token === undefined;
        field = "open";
        break;
      case "pin":
        draft.pin = !draft.pin;
        // A verifier on disk would give away a token that a person made up.
        if (draft.pin) draft.token = undefined;
        break;
      case "callers":
        draft.callers = !draft.callers;
        break;
      case "open":
        try {
          const credential = { name: keepsPin ? null : name, token: draft.token ?? null };
          await app.broker.open({ ...draft, ...credential, chat: chat.id });
        } catch (error) {
          if (!(error instanceof Refused)) throw error;
          if (needsDebugPort(error.failure)) return setUpLocalChats(app, chat);
          if (!["nameTaken", "invalidInput"].includes(error.failure.kind)) throw error;
          // The form comes back with what the user typed.
          app.tell("error", describe(error.failure));
          break;
        }
        return showCard(app, chat);
    }
  }
}

/** The form's rows. Without a `name`, the chat keeps its pinned credential. */
function formRows(draft: Draft, name: string | undefined): ui.Rows<Field> {
  const pinned = l10n.t("the pinned one");
  const generated = name === undefined ? pinned : l10n.t("generated");
  const typed = draft.token ? l10n.t("your own") : l10n.t("none");
  const toggle = (on: boolean) => ({
    icon: on ? "pass-filled" : "circle-large-outline",
    description: on ? l10n.t("on") : l10n.t("off"),
  });
  return [
    {
      value: "open",
      label: l10n.t("Open to Notifications"),
      icon: "plug",
      detail: l10n.t("A program with the pipe and token can send to this chat once you allow it."),
    },
    l10n.t("credential"),
    { value: "name", label: l10n.t("Pipe Name"), icon: "edit", description: name ?? pinned },
    {
      value: "token",
      label: l10n.t("Token"),
      icon: "key",
      description: draft.token === undefined ? generated : typed,
    },
    l10n.t("choices"),
    {
      value: "pin",
      label: l10n.t("Pin the Credential"),
      detail: l10n.t("It works again when you reopen after a restart. Needs a generated token."),
      ...toggle(draft.pin),
    },
    {
      value: "callers",
      label: l10n.t("Let This Chat's Own MCP Servers and Terminals Reach It"),
      detail: l10n.t("They use an id that VS Code stores on disk, which is weaker than a token."),
      ...toggle(draft.callers),
    },
  ];
}
