import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const markupParsers = [
  "showInformationMessage",
  "showWarningMessage",
  "showErrorMessage",
  "showQuickPick",
  "createQuickPick",
  "showInputBox",
  "createInputBox",
  "setStatusBarMessage",
  "withProgress",
  "MarkdownString",
];

export default defineConfig(
  { ignores: ["src/protocol.ts"] },
  js.configs.recommended,
  {
    files: ["src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-floating-promises": ["error", { checkThenables: true }],
      "@typescript-eslint/switch-exhaustiveness-check": "error",
    },
  },
  {
    files: ["src/**/*.ts"],
    ignores: ["src/ui.ts"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...markupParsers.map((property) => ({
          property,
          message: "Go through ui.ts, which keeps a sender's text from becoming markup.",
        })),
      ],
    },
  },
);
