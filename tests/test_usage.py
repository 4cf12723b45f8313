"""Help, suggestions, settings from files and the environment, and progress."""

import os
import re
import shlex
import subprocess

import pytest

from support.capture import require, running
from support.cli import PILOTLIGHT, ROOT, Server, pilotlight, refusal
from support.screen import Screen
from support.usage import commands, options_of
from support.wire import request


def environment(**settings):
    return {**os.environ, **{f"PILOTLIGHT_{name}": str(value) for name, value in settings.items()}}


def config(folder, text, name="a.conf"):
    (folder / name).write_text(text)
    return folder / name


def refused_serve(folder, *flags, **options):
    return refusal("serve", "--listen", 0, "--data", folder / "data", *flags, **options)


def test_the_version_names_a_commit():
    found = re.fullmatch(
        r"pilotlight \d+\.\d+\.\d+ \(commit (\w+)(-modified)?\)\n", pilotlight("--version").stdout
    )
    if (ROOT / ".git").exists():
        kind = subprocess.check_output(["git", "cat-file", "-t", found[1]], cwd=ROOT, text=True)
        assert kind == "commit\n"
    else:
        assert found[1] == "unknown"


def test_every_command_has_an_example_of_its_own_options():
    assert {"up", "top", "symbols add"} <= set(commands())
    for command in commands():
        example = pilotlight(*command.split(), "--help").stdout.split("\nExample:\n")[1]
        assert f"pilotlight {command}" in example
        used = {word for word in shlex.split(example.split(" -- ")[0]) if word.startswith("-")}
        assert used <= options_of(command)


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("recrod", "record"),
        ("tpo", "top"),
        ("symbols", "symbols add"),
        ("version", "--version"),
        ("top --wehre x", "--where"),
        ("up --retension=3d", "--retention"),
        ("export --ouptut x.svg", "--output"),
        ("agent --serv x", "--server"),
    ],
)
def test_a_slip_gets_a_suggestion(typed, meant):
    assert f"did you mean '{meant}'?" in refusal(*typed.split(), status=2)


def test_other_wrong_usage_is_named(tmp_path):
    assert "did you mean" not in refusal("frobnicate", status=2)
    assert "--output is required" in refusal("export", status=2)
    assert "FILE is required" in refusal("import", "--into", "x", status=2)
    assert "no-auth" in refused_serve(tmp_path, "--no-auth=false", status=2)


def test_the_command_line_beats_the_environment_the_section_and_the_file(tmp_path, dead_url):
    top = f"# The store.\ndata = {tmp_path}/top\nserver = {dead_url}\n"
    section = f'{top}[serve]\n data = "{tmp_path}/a section" \n[up]\ndata = {tmp_path}/up\n'
    inherited = environment(DATA=tmp_path / "environment")
    for text, env, flags, chosen in [
        (top, None, (), "top"),
        (section, None, (), "a section"),
        (section, inherited, (), "environment"),
        (section, inherited, ("--data", tmp_path / "flag"), "flag"),
    ]:
        assert not (tmp_path / chosen).exists()
        with Server("serve", "--config", config(tmp_path, text), *flags, env=env):
            assert (tmp_path / chosen / "manifest.db").exists()


def test_a_directory_of_files_switches_and_repeated_options(tmp_path):
    config(tmp_path, "data = /dev/null/data\nallow-host = one\nno-auth = true\n", "1.conf")
    config(tmp_path, f"data = {tmp_path}/data\nallow-host = two\n", "2.conf")
    config(tmp_path, "not a setting", "2.conf.dpkg-old")

    def allowed(**settings):
        with Server("serve", env=environment(CONFIG=tmp_path, **settings)) as server:
            url, hosts = f"{server.url}/api/v1/catalog", ("one", "two", "three", "four")
            warned = "--no-auth has no effect" in server.log()
            token = {"Authorization": "Bearer secret"}
            return warned, [
                h for h in hosts if request(url, None, {"Host": h, **token}).status == 200
            ]

    assert allowed(TOKEN="secret") == (True, ["one", "two"])
    others = {"TOKEN": "secret", "NO_AUTH": "false", "ALLOW_HOST": "three four"}
    assert allowed(**others) == (False, ["three", "four"])


@pytest.mark.parametrize(
    "first_end, end, encoding",
    [
        ("\r", "\r", "utf-8"),
        ("\r", "\n", "utf-8"),
        ("\r\n", "\r\n", "utf-8-sig"),
        ("\r\n", "\r\n", "utf-16"),
    ],
)
def test_no_setting_is_lost_to_line_ends_or_an_encoding(tmp_path, first_end, end, encoding):
    text = f"# The store.{first_end}data = {tmp_path}/chosen{end}"
    (tmp_path / "a.conf").write_bytes(text.encode(encoding))
    # Should the file be ignored, the store goes here and not to the machine's own directory.
    config(tmp_path, f"data = {tmp_path}/other\n", "0.conf")
    with Server("serve", "--config", tmp_path):
        assert (tmp_path / "chosen/manifest.db").exists()


def test_a_nearer_choice_replaces_its_alternatives(tmp_path, dead_url):
    settings = config(tmp_path, f"all = true\nclickhouse = {dead_url}\n")
    with Server("serve", "--config", settings, "--data", tmp_path / "data"):
        assert (tmp_path / "data/manifest.db").exists()
    require("bpf")
    assert "no process" in refusal("up", "--config", settings, "-p", 4194303)


def test_a_required_option_may_come_from_a_file(tmp_path):
    require("bpf")
    with Server("serve", "--data", tmp_path / "data") as server:
        text = f"[agent]\nserver = {server.url}\nspool = {tmp_path}/spool\ntype = cpu\n"
        flags = ("--config", config(tmp_path, text), "-p", os.getpid())
        with running(PILOTLIGHT, "agent", *flags, stderr=subprocess.PIPE, text=True) as agent:
            assert any(f"sending to {server.url}" in line for line in agent.stderr)


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("\nretenton = 3d", "a.conf:2: unknown setting 'retenton'; did you mean 'retention'?"),
        ("[serve]\nspool = x", "a.conf:2: unknown setting 'spool'"),
        ("[agnet]\nspool = x", "unknown section 'agnet'; did you mean 'agent'?"),
        ("retention = soon", "a.conf:1: retention: "),
        ("no-auth = perhaps", "a.conf:1: no-auth: 'perhaps' is neither true nor false"),
        ("retention", "a.conf:1: not a setting"),
    ],
)
def test_a_mistake_in_a_file_is_named_by_its_line(tmp_path, text, complaint):
    assert complaint in refused_serve(tmp_path, "--config", config(tmp_path, text), status=2)


def test_other_bad_settings_name_their_origin(tmp_path):
    assert "PILOTLIGHT_MAX_DISK: " in refused_serve(
        tmp_path, env=environment(MAX_DISK="big"), status=2
    )
    assert "missing.conf" in refused_serve(tmp_path, "--config", tmp_path / "missing.conf")


def test_long_work_shows_progress_on_a_terminal_and_then_erases_it():
    with Screen() as screen:
        streams = {"stdin": subprocess.PIPE, "stdout": screen.fd, "stderr": screen.fd}
        with running(PILOTLIGHT, "top", "-", env={**os.environ, "TERM": "xterm"}, **streams) as top:
            screen.wait_for(b"reading the samples")
            top.communicate(b"main;parse 3\n")
            screen.wait_for(b"parse")
    last = screen.shown.rsplit(b"\r\x1b[K", 1)[1]
    assert b"parse" in last and b"reading the samples" not in last


def test_a_pipe_gets_no_progress():
    script = f"(sleep 1; echo 'main;parse 3') | {shlex.quote(str(PILOTLIGHT))} top -"
    done = subprocess.run(script, shell=True, capture_output=True, check=True)
    assert b"parse" in done.stdout and b"\r" not in done.stderr


def test_a_timed_recording_shows_a_bar(tmp_path):
    require("bpf")
    flags = ("-p", os.getpid(), "-d", "10m", "-o", tmp_path / "r")
    options = {"env": {**os.environ, "TERM": "xterm"}}
    with Screen() as screen:
        with running(PILOTLIGHT, "record", *flags, stderr=screen.fd, **options) as recorder:
            screen.wait_for(b" of 10m")
            recorder.terminate()
            screen.wait_for(b"next: ")
            assert recorder.wait(60) == 0
    assert b"Ctrl-C stops" not in screen.shown.rsplit(b"\r\x1b[K", 1)[1]
