// Lints every JavaScript file in the repository. The extension's TypeScript has its own config.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "dist/", "extension/", "**/.venv/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  // These run inside the workbench, or hand it functions to run.
  { files: ["bench/**", "broker/**", "e2e/**"], languageOptions: { globals: globals.browser } },
  { files: ["broker/**"], languageOptions: { sourceType: "script" } },
];
