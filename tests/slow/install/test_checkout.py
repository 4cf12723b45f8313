"""`./dev` brings all that it needs to a minimal Debian 12. This builds the last commit afresh."""

import re
import subprocess
import time

from support.capture import running
from support.cli import ROOT, await_address, wait_for
from support.debian import output_of
from support.wire import request


def test_a_clone_passes_its_tests_and_runs(debian, tmp_path):
    output_of("git", "clone", "--quiet", "--bare", ROOT.as_uri(), debian.folder / "srv/origin.git")
    debian.run("apt-get update -q; apt-get install -qy --no-install-recommends git")
    debian.run("git clone --quiet file:///srv/origin.git /root/pilotlight")
    for command in ("./dev test", "./dev lint"):
        start = time.monotonic()
        output = debian.run(f"cd /root/pilotlight; {command}")
        print(f"{command} took {(time.monotonic() - start) / 60:.1f} minutes")
        print(
            *re.findall(r"^.*(?:\d+ passed|tests passed| pass \d+|in order).*$", output, re.M),
            sep="\n",
        )

    script = "while :; do sleep 0.01; done & cd /root/pilotlight; ./dev run --listen 127.0.0.1:0"
    log = tmp_path / "log"
    with log.open("w") as errors:
        with running(*debian.command(script), stdin=subprocess.DEVNULL, stderr=errors) as run:
            url = await_address(run, log, 600)
            assert b"Pilotlight" in request(url).body
            wait_for(lambda: request(f"{url}/api/v1/top").json().get("samples"))
    assert debian.run("cd /root/pilotlight; git status --porcelain") == ""
