// The only module that hands text to a toast, dialog, picker or input box. It makes all of it
// inert, and the linter keeps other modules from going around it.

import * as vscode from "vscode";

import { inert } from "./inert";

/** Buttons by their titles. */
export type Buttons<T> = Readonly<Record<string, T>>;
export type Severity = "info" | "warning" | "error";

/**
 * A row of a picker. Its text cannot hold an icon, so it names one. A sender's words may stand only
 * in the label: VS Code repeats the other two in a tooltip, as Markdown.
 */
export interface Row<T> {
  readonly value: T;
  readonly label: string;
  readonly icon?: string | undefined;
  readonly description?: string | undefined;
  readonly detail?: string | undefined;
}

/** A row, or the heading of the rows after it. */
export type Rows<T> = readonly (Row<T> | string)[];

export interface PickOptions<T> {
  readonly title: string;
  readonly placeholder: string;
  /** The row that starts selected. */
  readonly active?: T | undefined;
  /** Keep it open while the user is in another window. */
  readonly sticky?: boolean;
}

/** Shows a toast, and resolves with the value of the button pressed. It may never resolve. */
export async function toast<T>(
  severity: Severity,
  message: string,
  buttons: Buttons<T> = {},
): Promise<T | undefined> {
  const show = {
    info: vscode.window.showInformationMessage,
    warning: vscode.window.showWarningMessage,
    error: vscode.window.showErrorMessage,
  }[severity];
  const pressed = await show(inert(message), ...Object.keys(buttons));
  return pressed === undefined ? undefined : buttons[pressed];
}

/** Shows a modal dialog, and resolves with the value of the button pressed. */
export async function dialog<T>(
  message: string,
  detail: string,
  buttons: Buttons<T>,
): Promise<T | undefined> {
  const options = { modal: true, detail: inert(detail) };
  const titles = Object.keys(buttons);
  const pressed = await vscode.window.showWarningMessage(inert(message), options, ...titles);
  return pressed === undefined ? undefined : buttons[pressed];
}

/** Asks before something that cannot be undone. */
export async function confirm(message: string, detail: string, yes: string): Promise<boolean> {
  return (await dialog(message, detail, { [yes]: true })) ?? false;
}

/** Shows a picker at once, busy until `rows` arrive, and resolves with the chosen row's value. */
export async function pick<T>(
  options: PickOptions<T>,
  rows: Rows<T> | Promise<Rows<T>>,
): Promise<T | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { value?: T }>();
  picker.title = inert(options.title);
  picker.placeholder = options.placeholder;
  picker.ignoreFocusOut = options.sticky ?? false;
  picker.matchOnDescription = true;
  picker.busy = true;
  try {
    return await new Promise<T | undefined>((resolve, reject) => {
      picker.onDidAccept(() => {
        const [chosen] = picker.selectedItems;
        if (chosen) resolve(chosen.value);
      });
      picker.onDidHide(() => {
        resolve(undefined);
      });
      Promise.resolve(rows).then((arrived) => {
        picker.items = arrived.map(item);
        const active = picker.items.find(({ value }) => value && value === options.active);
        if (active) picker.activeItems = [active];
        picker.busy = false;
      }, reject);
      picker.show();
    });
  } finally {
    picker.dispose();
  }
}

/** Asks for one line of text. */
export async function input(
  options: Pick<vscode.InputBoxOptions, "value" | "password" | "validateInput"> & {
    title: string;
    prompt: string;
  },
): Promise<string | undefined> {
  const text = { title: inert(options.title), prompt: inert(options.prompt) };
  return vscode.window.showInputBox({ ...options, ...text, ignoreFocusOut: true });
}

function item<T>(row: Row<T> | string): vscode.QuickPickItem & { value?: T } {
  if (typeof row === "string") return { label: row, kind: vscode.QuickPickItemKind.Separator };
  return {
    value: row.value,
    label: inert(row.label),
    description: inert(row.description ?? ""),
    detail: inert(row.detail ?? ""),
    ...(row.icon && { iconPath: new vscode.ThemeIcon(row.icon) }),
  };
}
