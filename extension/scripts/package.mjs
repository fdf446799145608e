// Bundles the extension and packs it with one platform's `chatpipe`, and any further files.
//
//     node scripts/package.mjs BINARY OUTPUT.vsix [VSCODE_TARGET [FILE...]]

import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import process from "node:process";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const SHIPPED = [
  "README.md",
  "package.nls.json",
  "package.nls.zh-cn.json",
  "l10n",
  "media",
  "walkthrough",
];

const here = `${process.platform}-${process.arch}`;
const [binary, output, target = here, ...files] = process.argv.slice(2);
if (!output) throw new Error("usage: package.mjs BINARY OUTPUT.vsix [VSCODE_TARGET [FILE...]]");

const root = join(import.meta.dirname, "..");
const read = (name) => readFileSync(join(root, name), "utf8");
const stage = mkdtempSync(join(tmpdir(), "chatpipe-vsix-"));
try {
  for (const name of SHIPPED) cpSync(join(root, name), join(stage, name), { recursive: true });
  for (const file of files) cpSync(file, join(stage, basename(file)));
  const manifest = JSON.parse(read("package.json"));
  for (const key of ["type", "scripts", "prettier", "devDependencies"]) delete manifest[key];
  writeFileSync(join(stage, "package.json"), JSON.stringify(manifest, null, 2));
  writeFileSync(
    join(stage, "LICENSE.txt"),
    `${read("../LICENSE-MIT")}\n${read("../LICENSE-APACHE")}`,
  );
  writeFileSync(join(stage, ".vscodeignore"), "media/icon.svg\n");

  const program = join(stage, "bin", target.startsWith("win32") ? "chatpipe.exe" : "chatpipe");
  cpSync(binary, program, { dereference: true });
  chmodSync(program, 0o755);

  await build({
    entryPoints: [join(root, "src/extension.ts")],
    absWorkingDir: root,
    outfile: join(stage, manifest.main),
    bundle: true,
    platform: "node",
    target: "node22",
    external: ["vscode"],
  });
  await createVSIX({
    cwd: stage,
    packagePath: resolve(output),
    target,
    dependencies: false,
    allowMissingRepository: true,
  });
} finally {
  rmSync(stage, { recursive: true, force: true });
}
