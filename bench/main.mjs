// Runs one group of measures and prints its table. `cargo xtask bench` builds what it needs.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

import { Table } from "./parts/table.mjs";

const group = await import(`./groups/${process.argv[2]}.mjs`);
const scratch = mkdtempSync(path.join(tmpdir(), "cp-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

const table = new Table();
try {
  await group.measure(table, scratch);
} catch (error) {
  console.error(error);
  process.exitCode = 1;
}
console.log(`### ${group.title}\n\n${table}\n`);
console.error(`${process.argv[2]} took ${Math.round(process.uptime())} s`);
// On exit, the harness ends every process that the group started.
process.stdout.write("", () => process.exit());
