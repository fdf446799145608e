// Writes src/protocol.ts from the control protocol's JSON Schema. With --check, fails if it is stale.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";

import { compile } from "json-schema-to-typescript";

const source = join(import.meta.dirname, "../../schema/json/control.schema.json");
const target = join(import.meta.dirname, "../src/protocol.ts");

// Beside a `$ref`, a description or default would make the generator copy the type under a new name.
const schema = JSON.parse(readFileSync(source, "utf8"), (_, value) =>
  value?.$ref ? { $ref: value.$ref } : value,
);
const types = await compile(schema, "Control", {
  additionalProperties: false,
  bannerComment: "// Generated from schema/json/control.schema.json by `npm run generate`.",
  style: { printWidth: 100 },
});

if (!process.argv.includes("--check")) {
  writeFileSync(target, types);
} else if (readFileSync(target, "utf8") !== types) {
  process.stderr.write("src/protocol.ts is stale. Run `npm run generate` in extension/.\n");
  process.exitCode = 1;
}
