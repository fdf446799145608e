// Shows text in a read-only editor, from memory and as plain text.

import * as vscode from "vscode";

import type { App } from "./app";
import { clip, inert } from "./inert";

const SCHEME = "chatpipe";

export class Documents {
  private readonly texts = new Map<string, string>();
  private count = 0;

  constructor(app: App) {
    const provideTextDocumentContent = (uri: vscode.Uri) => this.texts.get(uri.query);
    app.own(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, { provideTextDocumentContent }),
    );
  }

  async show(name: string, text: string, extension: "txt" | "log" = "txt"): Promise<void> {
    const query = String(++this.count);
    // The ending is ours, so a sender's label cannot choose the language or the editor.
    const path = `/${inert(clip(name, 60)).replace(/[/\\]/g, "∕")}.${extension}`;
    this.texts.set(query, text);
    try {
      const uri = vscode.Uri.from({ scheme: SCHEME, path, query });
      await vscode.window.showTextDocument(await vscode.workspace.openTextDocument(uri));
    } finally {
      // The editor keeps its own copy.
      this.texts.delete(query);
    }
  }
}
