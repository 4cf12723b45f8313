"""`./dev` brings all that it needs to a minimal Debian 12. This builds the last commit afresh."""

import re
import shutil
import subprocess
import time

import pytest

from support.capture import running
from support.chroot import Chroot, copy_root
from support.cli import ROOT, await_address, wait_for
from support.debian import output_of
from support.wire import request


@pytest.fixture(scope="module")
def clone(pristine, tmp_path_factory):
    """A minimal Debian 12 with git and a clone. The tests share it, and so one build."""
    debian = Chroot(copy_root(pristine, tmp_path_factory.mktemp("clone")))
    output_of("git", "clone", "--quiet", "--bare", ROOT.as_uri(), debian.folder / "srv/origin.git")
    debian.run("apt-get update -q; apt-get install -qy --no-install-recommends git")
    debian.run("git clone --quiet file:///srv/origin.git /root/pilotlight")
    yield debian
    shutil.rmtree(debian.folder)


def test_a_clone_runs(clone, tmp_path):
    script = "while :; do sleep 0.01; done & cd /root/pilotlight; ./dev run --listen 127.0.0.1:0"
    log, start = tmp_path / "log", time.monotonic()
    with log.open("w") as errors:
        with running(*clone.command(script), stdin=subprocess.DEVNULL, stderr=errors) as run:
            url = await_address(run, log, 3600)
            print(f"./dev run took {(time.monotonic() - start) / 60:.1f} minutes")
            assert b"Pilotlight" in request(url).body
            wait_for(lambda: request(f"{url}/api/v1/top").json().get("samples"))
    assert clone.run("cd /root/pilotlight; git status --porcelain") == ""


@pytest.mark.parametrize("chore", ["test", "lint"])
def test_a_clone_passes(clone, chore):
    start = time.monotonic()
    output = clone.run(f"cd /root/pilotlight; ./dev {chore}")
    print(f"./dev {chore} took {(time.monotonic() - start) / 60:.1f} minutes")
    print(
        *re.findall(r"^.*(?:\d+ passed|tests passed| pass \d+|in order).*$", output, re.M), sep="\n"
    )
    assert clone.run("cd /root/pilotlight; git status --porcelain") == ""
