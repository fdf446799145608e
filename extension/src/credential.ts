// Asks the user for a pipe name or a token. The broker judges what they type.

import { l10n } from "vscode";

import * as ui from "./ui";

export function askName(title: string, value: string, note = ""): Promise<string | undefined> {
  const prompt = `${l10n.t("The pipe's name, in any script, without a backslash.")} ${note}`.trim();
  const validateInput = (name: string) => (name ? undefined : l10n.t("Type a name."));
  return ui.input({ title, prompt, value, validateInput });
}

/** Resolves with nothing if the user cancels, and with an absent `token` for a generated one. */
export async function askToken(
  title: string,
  placeholder = l10n.t("Choose the token"),
): Promise<{ token: string | undefined } | undefined> {
  const choice = await ui.pick<"generate" | "type" | "none">({ title, placeholder }, [
    {
      value: "generate",
      label: l10n.t("Generate a Token"),
      icon: "sparkle",
      description: l10n.t("recommended"),
    },
    { value: "type", label: l10n.t("Type My Own"), icon: "edit" },
    { value: "none", label: l10n.t("Use No Token"), icon: "unlock" },
  ]);
  switch (choice) {
    case undefined:
      return undefined;
    case "generate":
      return { token: undefined };
    case "type": {
      const token = await ui.input({
        title,
        prompt: l10n.t("Pipe names are not secret, so make the token hard to guess."),
        password: true,
        validateInput: (typed) => (typed ? undefined : l10n.t("Type a token.")),
      });
      return token === undefined ? undefined : { token };
    }
    case "none": {
      const agreed = await ui.confirm(
        l10n.t("Use no token?"),
        l10n.t(
          "Any program running as you could send to this chat, and could claim the name of a client that you have allowed.",
        ),
        l10n.t("Use No Token"),
      );
      return agreed ? { token: "" } : undefined;
    }
  }
}
