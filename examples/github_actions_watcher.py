"""Watches a branch's GitHub Actions runs, and sends the chat the lines around each error.

    GITHUB_TOKEN=$(gh auth token) python github_actions_watcher.py OWNER/REPO BRANCH

It also needs CHATPIPE_PIPE and CHATPIPE_TOKEN. GITHUB_API_URL names a GitHub Enterprise server.
"""

import argparse
import collections
import io
import json
import os
import re
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterable
from typing import Any, BinaryIO

import chatpipe

FAILED = {"failure", "timed_out", "startup_failure"}
LINES_BEFORE, LINES_AFTER = 30, 3
MOST_LINES, MOST_LINE_CHARS, MOST_JOBS = 100, 300, 4
TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ")


def get(path: str) -> BinaryIO:
    api = os.environ.get("GITHUB_API_URL", "https://api.github.com")
    request = urllib.request.Request(api + path, headers={"Accept": "application/vnd.github+json"})
    if token := os.environ.get("GITHUB_TOKEN"):
        # A log is a redirect to another host, which must not get the token.
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    response: BinaryIO = urllib.request.urlopen(request, timeout=60)
    return response


def get_json(path: str) -> Any:
    with get(path) as response:
        return json.load(response)


def around_errors(log: Iterable[str]) -> str:
    """The lines around each `##[error]`, or the last lines if there is none."""
    kept: list[str] = []
    before: collections.deque[str] = collections.deque(maxlen=LINES_BEFORE)
    skipped = still_wanted = 0
    for raw in log:
        line = TIMESTAMP.sub("", raw).rstrip()[:MOST_LINE_CHARS]
        if "##[error]" in line:
            kept += ["..."] * (skipped > len(before)) + [*before, line]
            before.clear()
            skipped, still_wanted = 0, LINES_AFTER
        elif still_wanted:
            kept.append(line)
            still_wanted -= 1
        else:
            before.append(line)
            skipped += 1
        if len(kept) > MOST_LINES:
            return "\n".join([*kept[:MOST_LINES], "... and more"])
    return "\n".join(kept or before)


def describe(repo: str, run: dict[str, Any]) -> str:
    parts = [f"{run['name']}: {run['conclusion']} at {run['head_sha'][:7]}\n{run['html_url']}"]
    if run["conclusion"] in FAILED:
        attempt = f"/repos/{repo}/actions/runs/{run['id']}/attempts/{run['run_attempt']}"
        jobs = get_json(f"{attempt}/jobs?per_page=100")["jobs"]
        failed = [job for job in jobs if job["conclusion"] in FAILED]
        for job in failed[:MOST_JOBS]:
            try:
                with get(f"/repos/{repo}/actions/jobs/{job['id']}/logs") as log:
                    # Only a line feed ends a line: chatpipe tidies progress redraws and colours.
                    lines = io.TextIOWrapper(log, "utf-8-sig", "replace", newline="\n")
                    parts.append(f"Job {job['name']}:\n{around_errors(lines)}")
            except urllib.error.HTTPError as error:
                parts.append(f"Job {job['name']} has no log to read ({error}).")
        parts += [f"Job {job['name']} failed too." for job in failed[MOST_JOBS:]]
    return "\n\n".join(parts)


def latest_runs(repo: str, branch: str) -> list[dict[str, Any]]:
    """The newest run of each workflow."""
    query = urllib.parse.urlencode({"branch": branch, "per_page": 100})
    latest: dict[int, dict[str, Any]] = {}
    for run in get_json(f"/repos/{repo}/actions/runs?{query}")["workflow_runs"]:
        # A stranger's fork can have a branch of the same name, and write what it likes to its log.
        if (run["head_repository"] or {}).get("id") == run["repository"]["id"]:
            latest.setdefault(run["workflow_id"], run)
    return list(latest.values())


def watch(chat: chatpipe.Client, repo: str, branch: str, interval: float) -> None:
    seen: set[str] | None = None
    while True:
        try:
            runs = latest_runs(repo, branch)
            ended = {
                f"run-{run['id']}-{run['run_attempt']}": run
                for run in runs
                if run["conclusion"] in FAILED | {"success"}
            }
            if seen is None:
                # What passed before we started is no news.
                seen = {key for key, run in ended.items() if run["conclusion"] == "success"}
            for key, run in ended.items():
                if key not in seen:
                    # The id makes a restart harmless. The topic lets a newer result of the same
                    # workflow replace one that a busy chat has not yet read.
                    topic = f"{run['workflow_id']} {branch[-100:]}"
                    try:
                        status: str = chat.inject(describe(repo, run), id=key, topic=topic).status
                    except chatpipe.IdConflict:
                        status = "sent before"
                    print(f"{key}: {status}", flush=True)
                    seen.add(key)
        except chatpipe.Error as error:
            if not error.retryable:
                raise
            print(error, file=sys.stderr)
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError) and error.code in (401, 404):
                sys.exit(f"GitHub says {error}. Check the repository's name and GITHUB_TOKEN.")
            print(f"cannot reach GitHub: {error}", file=sys.stderr)
        time.sleep(interval)


def main() -> None:
    parser = argparse.ArgumentParser(description="Send GitHub Actions results to a chat.")
    parser.add_argument("repo", metavar="OWNER/REPO")
    parser.add_argument("branch")
    parser.add_argument("--interval", type=float, default=60, help="seconds between looks")
    args = parser.parse_args()
    try:
        with chatpipe.Client("GitHub Actions") as chat:
            chat.connect()
            watch(chat, args.repo, args.branch, args.interval)
    except chatpipe.Error as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
