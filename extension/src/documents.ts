// Shows text in a read-only editor, from memory and as plain text.

import * as vscode from "vscode";

import type { App } from "./app";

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

  /** `name` must be our own words: Copilot tells the model which file is open. */
  async show(name: string, text: string): Promise<void> {
    const query = String(++this.count);
    this.texts.set(query, text);
    try {
      const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name}`, query });
      await vscode.window.showTextDocument(await vscode.workspace.openTextDocument(uri));
    } finally {
      // The editor keeps its own copy.
      this.texts.delete(query);
    }
  }
}
