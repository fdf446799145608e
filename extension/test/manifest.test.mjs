// Keeps package.json, the translations, the sources and the broker's defaults in step.

import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

const at = (name) => join(import.meta.dirname, "..", name);
const read = (name) => readFileSync(at(name), "utf8");
const json = (name) => JSON.parse(read(name));
const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((m) => m[1]))].sort();
const keys = (object) => Object.keys(object).sort();

const manifest = json("package.json");
const settings = manifest.contributes.configuration.flatMap((c) => Object.entries(c.properties));
const source = readdirSync(at("src"))
  .map((name) => read(`src/${name}`))
  .join("\n");

test("every message has a Chinese translation with the same placeholders, and none is spare", () => {
  const bundle = json("l10n/bundle.l10n.zh-cn.json");
  const messages = found(source, /l10n\.t\(\s*("(?:\\.|[^"\\])*")/g).map((m) => JSON.parse(m));
  assert.deepEqual(keys(bundle), messages.sort());
  assert.doesNotMatch(source, /l10n\.t\(\s*[^"\s]/);
  for (const [english, chinese] of Object.entries(bundle)) {
    assert.deepEqual(found(chinese, /\{(\d)\}/g), found(english, /\{(\d)\}/g), english);
  }
});

test("every text in the manifest exists in both languages", () => {
  const used = found(read("package.json"), /"%(.+?)%"/g);
  for (const texts of [json("package.nls.json"), json("package.nls.zh-cn.json")]) {
    assert.deepEqual(keys(texts), used);
    for (const page of used.filter((key) => key.endsWith(".page"))) {
      assert.ok(existsSync(at(texts[page])), texts[page]);
    }
  }
});

test("the manifest's commands are those that the extension handles", () => {
  const table = read("src/commands.ts").split("\n  return {\n")[1].split("\n  };\n")[0];
  const declared = manifest.contributes.commands.map(({ command }) => command.split(".")[1]);
  assert.deepEqual(found(table, /^ {4}(\w+):/gm), declared.sort());
});

test("a workspace can change no setting", () => {
  for (const [name, { scope }] of settings) assert.match(scope, /^(machine|application)$/, name);
  assert.equal(manifest.capabilities.untrustedWorkspaces.supported, false);
});

test("the limits show the broker's defaults", () => {
  const { Limits } = json("../schema/json/control.schema.json").$defs;
  const limits = settings.filter(([name]) => name.startsWith("chatpipe.limits."));
  assert.ok(limits.length > 0);
  for (const [name, setting] of limits) {
    assert.equal(setting.default, Limits.properties[name.split(".")[2]].default, name);
  }
});

test("the extension has the version of the broker that it carries", () => {
  assert.equal(manifest.version, /^version = "(.+)"/m.exec(read("../Cargo.toml"))[1]);
});
