// Other people's text stays text: in the workbench, and in lines that are pasted elsewhere.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { after, test } from "node:test";

import { clip, inert } from "../src/inert.ts";
import { powerShell, python, sh } from "../src/snippets.ts";

const AWKWARD = [
  "",
  "plain",
  "it's",
  "'; echo no; '",
  '$(echo no) `echo no` "$HOME" \\',
  "构建 👩‍💻 ’",
];
const scratch = mkdtempSync(join(tmpdir(), "chatpipe's test "));
after(() => rmSync(scratch, { recursive: true }));

test("links and icons are broken, and nothing visible changes", () => {
  for (const text of ["[a](command:b)", "$(alert)", "\\$(alert)", "[[a]](https://b)$$((c))"]) {
    assert.doesNotMatch(inert(text), /\]\(|\$\(/);
    assert.equal(inert(text).replaceAll("\u2060", ""), text);
  }
  assert.equal(inert("f(x) [1] $5"), "f(x) [1] $5");
});

test("clipping makes one line and never splits a character", () => {
  assert.equal(clip(" a\n\tb ", 10), "a b");
  assert.equal(clip("😀😀😀", 3), "😀😀😀");
  assert.equal(clip("😀😀😀😀", 3), "😀😀…");
});

test("sh reads the pipe and token as they are", () => {
  const program = join(scratch, "chatpipe");
  const script = '#!/bin/sh\nprintf "%s\\n" "$CHATPIPE_PIPE" "${CHATPIPE_TOKEN-unset}" "$1"\n';
  writeFileSync(program, script, { mode: 0o755 });
  for (const token of [...AWKWARD, undefined]) {
    const pipe = token ?? "pipe";
    const options = { input: sh({ pipe, token, program }), env: {}, encoding: "utf8" };
    assert.equal(execFileSync("/bin/sh", options), `${pipe}\n${token ?? "unset"}\nsend\n`);
  }
});

test("Python reads the pipe and token as they are", () => {
  const reader = `import ast, json, sys
words = [n for n in ast.walk(ast.parse(sys.stdin.buffer.read())) if isinstance(n, ast.keyword)]
print(json.dumps({word.arg: word.value.value for word in words}))`;
  for (const token of AWKWARD) {
    const pipe = `\\\\.\\pipe\\${token}`;
    const options = { input: python({ pipe, token }), env: process.env };
    const read = JSON.parse(execFileSync("python3", ["-c", reader], options));
    assert.deepEqual([read.pipe, read.token], [pipe, token]);
  }
});

test("PowerShell's straight and typographic quotes are doubled", () => {
  const target = { pipe: "\\\\.\\pipe\\it's", token: "‘$a’ `b", program: "C:\\a b\\chatpipe.exe" };
  assert.equal(
    powerShell(target),
    "$env:CHATPIPE_PIPE = '\\\\.\\pipe\\it''s'; $env:CHATPIPE_TOKEN = '‘‘$a’’ `b'\n" +
      "& 'C:\\a b\\chatpipe.exe' send 'Hello from PowerShell'\n",
  );
});
