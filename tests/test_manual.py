"""The README's commands run, and the manual agrees with the binary."""

import os
import re
import shlex
import time

import pytest

from support.capture import OWN_PID_NAMESPACE, running
from support.cli import ROOT, Server, await_address, pilotlight, wait_for
from support.machine import require
from support.usage import commands, options_of
from support.wire import ingest, request
from support.workloads import SOURCES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ADDRESS = "http://127.0.0.1:4040"


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


@pytest.fixture
def dev_run(tmp_path):
    """The address of the README's first command, among processes of its own."""
    require("bpf")
    assert readme_commands()[:2] == [["./dev", "run"], ["./dev", "test"]]
    settings = {"PILOTLIGHT_LISTEN": "127.0.0.1:0", "PILOTLIGHT_DATA": tmp_path / "data"}
    environment = {name: value for name, value in os.environ.items() if name != "SUDO_UID"}
    script = "while :; do sleep 0.01; done & ./dev run"
    log = tmp_path / "log"
    with log.open("w") as errors:
        options = {"cwd": ROOT, "env": environment | settings, "stderr": errors}
        with running(*OWN_PID_NAMESPACE, "sh", "-c", script, **options) as run:
            url = await_address(run, log, 600)
            wait_for(lambda: request(f"{url}/api/v1/top").json().get("samples"))
            yield url


def test_the_readmes_commands_run(dev_run, tmp_path):
    assert b"Pilotlight" in request(dev_run).body
    (tmp_path / "Makefile").write_text(f"all:\n\tgcc -O2 -c {SOURCES}/service.c\n")
    ten_minutes_ago = int(time.time()) - 600
    ingest(dev_run, "earlier", "main;parse 1", from_=ten_minutes_ago, until=ten_minutes_ago + 10)
    for words in readme_commands()[2:]:
        words = [word.replace(ADDRESS, dev_run) for word in words if word != "sudo"]
        assert words[0] == "pilotlight"
        if words[1] == "view":
            with Server(*words[1:], cwd=tmp_path) as view:
                assert request(f"{view.url}/api/v1/top").json()["total"] > 0
        else:
            done = pilotlight(*words[1:], cwd=tmp_path)
            assert done.stdout or done.stderr or (tmp_path / words[-1]).exists()


def test_the_reference_is_current():
    remedy = "run: build/pilotlight generate markdown > docs/reference.md"
    current = pilotlight("generate", "markdown").stdout
    assert (ROOT / "docs/reference.md").read_text() == current, remedy


def test_the_pages_types_are_current():
    remedy = "run: build/pilotlight generate typescript > web/src/api/reports.ts"
    current = pilotlight("generate", "typescript").stdout
    assert (ROOT / "web/src/api/reports.ts").read_text() == current, remedy


def test_the_manuals_examples_use_real_options():
    pattern = rf"\bpilotlight ({'|'.join(commands())})\b([^\n`#|]*)"
    assert re.search(pattern, PAGES[0].read_text())
    for page in PAGES:
        for command, rest in re.findall(pattern, page.read_text().replace("\\\n", "")):
            used = set(re.findall(r" (--?[a-zA-Z][\w-]*)", re.split(r" \[?-- ", rest)[0]))
            assert used <= options_of(command) | {"--help"}, f"{page.name}: {command}{rest}"


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []
