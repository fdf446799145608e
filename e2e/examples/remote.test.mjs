// Follows docs/remote-jobs.md through a real sshd on loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, copyFileSync, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { CHATPIPE, ROOT, freePort, until, write } from "../harness/index.mjs";
import { family, proc } from "../harness/process.mjs";
import { built, consoleChat, example, printed } from "./support.mjs";

/** The command that the page gives for starting a job, so that the page is what is tested. */
function recipe() {
  const page = readFileSync(path.join(ROOT, "docs/remote-jobs.md"), "utf8");
  return /```sh\n(printf [^`]+)```/.exec(page)[1];
}

/** Starts an sshd with one account, which root makes another OS user. `ssh buildbox` logs in. */
async function buildbox(chat) {
  const bin = path.join(built("EXAMPLE_OPENSSH"), "bin");
  const at = (name) => path.join(chat.home, name);
  const isRoot = process.getuid() === 0;
  const [uid, gid] = isRoot ? [23456, 23456] : [process.getuid(), process.getgid()];
  const home = at("remote");
  mkdirSync(at("tools"));
  mkdirSync(home);
  chmodSync(chat.home, 0o755);
  chownSync(home, uid, gid);
  copyFileSync(CHATPIPE, at("tools/chatpipe"));
  // The sshd of root confines itself there.
  if (isRoot) mkdirSync("/var/empty", { recursive: true });

  for (const key of ["host", "user"]) execFileSync(path.join(bin, "ssh-keygen"), ["-q", "-t", "ed25519", "-N", "", "-f", at(key)]);
  const port = await freePort();
  const config = write(
    at("sshd_config"),
    `ListenAddress 127.0.0.1:${port}
     HostKey ${at("host")}
     AuthorizedKeysFile ${at("user.pub")}
     AuthenticationMethods publickey
     StrictModes no
     PerSourcePenalties no
     PidFile none
     SetEnv PATH=${at("tools")}:/usr/bin:/bin\n`,
  );
  // The accounts exist for this sshd alone.
  const accounts = `builder:none:${uid}:${gid}::${home}:/bin/sh\nsshd:none:23457:23457::/var/empty:/bin/false\n`;
  const sshd = chat.start([path.join(bin, "sshd"), "-D", "-e", "-f", config], {
    CHATPIPE_PIPE: undefined,
    CHATPIPE_TOKEN: undefined,
    LD_PRELOAD: "libnss_wrapper.so",
    NSS_WRAPPER_PASSWD: write(at("passwd"), accounts),
    NSS_WRAPPER_GROUP: write(at("group"), `builder:x:${gid}:\n`),
  });
  await printed(sshd, "Server listening", "stderr");

  const clientConfig = write(
    at("ssh_config"),
    `HostName 127.0.0.1
     Port ${port}
     User builder
     IdentityFile ${at("user")}
     IdentitiesOnly yes
     BatchMode yes
     UserKnownHostsFile ${write(at("known_hosts"), `[127.0.0.1]:${port} ${readFileSync(at("host.pub"))}`)}\n`,
  );
  chmodSync(write(at("local/ssh"), `#!/bin/sh\nexec '${bin}/ssh' -F '${clientConfig}' "$@"\n`), 0o755);
  const env = { PATH: `${at("local")}:${process.env.PATH}` };
  const socket = path.join(home, ".chatpipe/chat.sock");
  return {
    home,
    socket,
    /** Starts the tunnel, and waits for a socket that works. */
    async tunnel() {
      const tunnel = chat.start([example("ssh-tunnel.sh"), "buildbox"], env);
      const link = () => family(tunnel.pid).find((pid) => proc(pid, "cmdline").includes("\0-N\0"));
      await until(() => `the tunnel: ${tunnel.stderr}${sshd.stderr}`, () => link() && existsSync(socket));
      return { tunnel, link };
    },
    /** Runs the page's command with a job that ends when the file `name` is written. */
    async job(name) {
      const wait = `for n in $(seq 3000); do [ -e ${name} ] && break; sleep 0.1; done`;
      chmodSync(write(at("tools/make"), `#!/bin/sh\necho started\n${wait}\necho "result of ${name}"\nexit 3\n`), 0o755);
      write(path.join(home, "build.log"), "");
      chownSync(path.join(home, "build.log"), uid, gid);
      const ssh = chat.start(["sh", "-c", recipe()], env);
      assert.equal(await ssh.closed, 0, ssh.stderr);
      await this.logged("started");
      assert.equal(this.log(), "started\n");
      return () => write(path.join(home, name), "");
    },
    log: () => readFileSync(path.join(home, "build.log"), "utf8"),
    logged(text) {
      return until(() => `${text} in ${this.log()}`, () => this.log().includes(text));
    },
  };
}

test("a remote job reports through a forwarded socket, whatever happens to the link", async (t) => {
  const chat = await consoleChat(t, "chatpipe-run");
  const remote = await buildbox(chat);
  let { tunnel, link } = await remote.tunnel();
  assert.equal(statSync(remote.socket).mode & 0o077, 0);

  await t.test("the link holds", async () => {
    (await remote.job("one"))();
    assert.match((await chat.received("result of one")).text, /^Failed \(exit code 3\) after .*: make release\n/);
  });

  await t.test("the link drops, and the script mends it", async () => {
    const finish = await remote.job("two");
    process.kill(link(), "SIGKILL");
    await printed(tunnel, "the link is down", "stderr");
    finish();
    await chat.received("result of two");
  });

  await t.test("the link is down when the job ends", async () => {
    const finish = await remote.job("three");
    await tunnel.kill();
    finish();
    await remote.logged("Trying again for 10m");
    ({ tunnel, link } = await remote.tunnel());
    await chat.received("result of three");
  });

  await t.test("the link goes silent, as when a laptop sleeps", async () => {
    const finish = await remote.job("four");
    process.kill(link(), "SIGSTOP");
    await remote.tunnel();
    finish();
    await chat.received("result of four");
  });

  assert.equal(chat.messages().length, 4);
});

test("a container reaches the chat through a mounted socket", async (t) => {
  const chat = await consoleChat(t, "chatpipe-send");
  const mounted = write(path.join(chat.home, "chat.sock"), "");
  const script = 'mount --bind "$CHATPIPE_PIPE" "$0" && CHATPIPE_PIPE=$0 "$1" send "from a container"';
  const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
  const job = chat.start(["unshare", "--mount", ...asRoot, "sh", "-c", script, mounted, CHATPIPE]);
  assert.equal(await job.closed, 0, job.stderr);
  await chat.received("from a container");
});
