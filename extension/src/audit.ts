// Shows the broker's audit log: live in a log channel, and by message id in an editor.

import * as vscode from "vscode";
import { l10n } from "vscode";

import type { App } from "./app";
import type { Documents } from "./documents";
import type { AuditEntry } from "./protocol";
import * as ui from "./ui";
import * as words from "./words";

const SEARCH_LIMIT = 5000;

export class Audit {
  private readonly channel = vscode.window.createOutputChannel("chatpipe audit", { log: true });

  constructor(
    private readonly app: App,
    private readonly documents: Documents,
  ) {
    app.own(
      this.channel,
      app.broker.onDidNotify((notification) => {
        if (notification.method !== "audit") return;
        // VS Code copies a channel to its own log files, which people attach to bug reports. So
        // the channel gets no part of a message's text.
        for (const entry of notification.params.entries) {
          this.channel.info(line({ ...entry, summary: null }));
        }
      }),
    );
  }

  show(): void {
    this.channel.show();
  }

  /** Opens the stored entries of the message with `id`, or with the id that the user types. */
  async search(id?: string): Promise<void> {
    const title = l10n.t("Search the Audit Log");
    const prompt = l10n.t("A message's id. Leave it empty for the latest entries of all messages.");
    const wanted = id ?? (await ui.input({ title, prompt }))?.trim();
    if (wanted === undefined) return;
    const params = { id: wanted || null, limit: SEARCH_LIMIT };
    const entries = await this.app.broker.request("readAudit", params);
    if (entries.length === 0) {
      this.app.tell("info", l10n.t("The audit log has nothing on that from the last seven days."));
      return;
    }
    const text = entries.map((entry) => `${words.date(entry.time)}  ${line(entry)}\n`).join("");
    await this.documents.show(`${l10n.t("Audit")}.log`, text);
  }
}

/** Values are quoted, so none can pass for another field or another line. */
function line({ event, id, client, label, bytes, channel, summary, detail }: AuditEntry): string {
  const fields = Object.entries({ id, client, label, bytes, channel, summary, detail });
  const given = fields.filter(([, value]) => value !== undefined && value !== null);
  return [event, ...given.map(([name, value]) => `${name}=${JSON.stringify(value)}`)].join(" ");
}
