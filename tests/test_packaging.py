"""The installed tree, both packages, the man page, the completions and the units."""

import configparser
import os
import re
import shutil
import subprocess

import pytest

from support.capture import NOBODY, OWN_PID_NAMESPACE, folded, running, share, total
from support.cli import BUILD, PILOTLIGHT, ROOT, Server, pilotlight, wait_for
from support.debian import output_of
from support.machine import require
from support.packages import make_packages
from support.screen import Screen
from support.usage import commands, long_options_of
from support.workloads import build_workload

UNITS = ROOT / "packaging/systemd"
EVERYWHERE = [
    "bin/pilotlight",
    "lib/libpilotlight-heap.so",
    "lib/libpilotlight-labels.so",
    "share/pilotlight/pilotlight.rules.yml",
    "lib/sysusers.d/pilotlight.conf",
    *(f"lib/systemd/system/pilotlight-{name}.service" for name in ("up", "agent", "serve")),
    *(str(header.relative_to(ROOT)) for header in ROOT.glob("include/**/*.h")),
    "share/bash-completion/completions/pilotlight",
    "share/doc/pilotlight/docs/reference.md",
    "share/fish/vendor_completions.d/pilotlight.fish",
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return make_packages(tmp_path_factory.mktemp("dist"))


def assert_complete_and_working(prefix, folder):
    assert [name for name in EVERYWHERE if not (prefix / name).is_file()] == []
    assert list(prefix.glob("share/man/man1/pilotlight.1*"))
    assert list(prefix.glob("share/zsh/*/_pilotlight"))
    (folder / "link").symlink_to(prefix / "bin/pilotlight")
    assert output_of(folder / "link", "--version") == pilotlight("--version").stdout
    require("bpf")
    leak = (build_workload("heap_leak.c"), 0.1)
    output_of(folder / "link", "record", "-t", "alloc", "--", *leak, cwd=folder)
    assert share(folded(folder / "profile.pilot", "-t", "alloc"), ";main;fill_cache") > 0.05


def test_cmake_installs_a_tree_that_works(prefix, tmp_path):
    assert_complete_and_working(prefix, tmp_path)


def test_the_deb_works_wherever_it_is_unpacked(packages, tmp_path):
    depends = output_of("dpkg-deb", "--field", packages.deb, "Depends")
    assert "libbpf1" in depends and "libcurl4" in depends
    listing = output_of("dpkg-deb", "--contents", packages.deb).splitlines()
    assert all(re.match(r"[d-]rw.r-.r-. root/root ", line) for line in listing)
    output_of("dpkg-deb", "--extract", packages.deb, tmp_path / "a root")
    assert (tmp_path / "a root/etc/pilotlight/pilotlight.conf").is_file()
    assert_complete_and_working(tmp_path / "a root/usr", tmp_path)


def test_the_tarball_works_anywhere_on_its_own_libraries(packages, tmp_path):
    prefix = tmp_path / "any where"
    prefix.mkdir()
    output_of("tar", "-xf", packages.tarball, "-C", prefix, "--strip-components=1")
    assert_complete_and_working(prefix, tmp_path)


def test_the_tarball_needs_nothing_of_the_system(packages, tmp_path, dead_url):
    """So it runs on any C library, or none."""
    require("bpf", "namespaces")
    output_of("tar", "-xf", packages.tarball, "-C", tmp_path, "--strip-components=1")
    shutil.copy(build_workload("stacks.c", "-static"), tmp_path)
    script = """cd "$1"; shift; mkdir -p proc sys dev
        mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev
        exec chroot . "$@" """
    inside = (*OWN_PID_NAMESPACE, "sh", "-ec", script, "-", tmp_path)
    output_of(*inside, "/bin/pilotlight", "record", "-F", 499, "--", "/stacks", "plain", 0.3)
    assert share(folded(tmp_path / "profile.pilot"), "^_start;.*;main;plain;leaf") > 0.8

    def error_of(*command):
        return subprocess.run([*inside, *command], capture_output=True, text=True).stderr

    assert (
        error_of("/bin/pilotlight", "top", dead_url) == pilotlight("top", dead_url, status=1).stderr
    )
    shutil.copy(tmp_path / "bin/pilotlight", tmp_path / "lib/pilotlight/copy")
    assert "keep the unpacked folder whole" in error_of("/lib/pilotlight/copy")


def test_the_man_page_is_clean_and_has_every_option(prefix):
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/pilotlight.1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    for name in commands():
        section = done.stdout.split(f"\n   pilotlight {name} [OPTIONS]")[1].split("Example:")[0]
        assert long_options_of(name) <= set(re.findall(r"--[\w-]+", section))


def bash_offers(prefix, line):
    script = 'source "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _pilotlight'
    file = prefix / "share/bash-completion/completions/pilotlight"
    words = line.split(" ")
    return output_of("bash", "-c", script + '; echo "${COMPREPLY[@]}"', "-", file, *words).split()


def fish_offers(prefix, line):
    file = prefix / "share/fish/vendor_completions.d/pilotlight.fish"
    script = "source $argv[1]; complete --do-complete=$argv[2]"
    text = output_of("fish", "--no-config", "-c", script, file, line)
    return [row.split("\t")[0] for row in text.splitlines()]


@pytest.mark.parametrize("offers", [bash_offers, fish_offers])
def test_completions_offer_commands_options_and_values(prefix, offers):
    assert offers(prefix, "pilotlight rec") == ["record"]
    assert offers(prefix, "pilotlight symbols a") == ["add"]
    assert offers(prefix, "pilotlight export --format spee") == ["speedscope"]
    for name in commands():
        assert set(offers(prefix, f"pilotlight {name} --")) == long_options_of(name) | {"--help"}


def test_zsh_completes_commands_options_and_values(prefix, tmp_path):
    setup = f"fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -uD\n"
    (tmp_path / ".zshrc").write_text(setup + 'pilotlight() { echo "ran: $*." }\n')
    environment = {**os.environ, "ZDOTDIR": tmp_path, "TERM": "xterm"}
    with Screen() as screen:
        streams = {"stdin": screen.fd, "stdout": screen.fd, "stderr": screen.fd}
        with running("setsid", "--ctty", "zsh", "-di", env=environment, **streams):
            screen.wait_for(b"\x1b[?2004h")  # The line editor's first words.
            screen.type(b"pilotlight expo\t--form\tspee\t\npilotlight symb\ta\t--int\t\n")
            screen.type(b"pilotlight agent --scrape-i\t1s --unw\tus\t\n")
            screen.wait_for(b"ran: agent")
    shown = screen.shown
    assert b"ran: export --format speedscope." in shown and b"ran: symbols add --into." in shown
    assert b"ran: agent --scrape-interval 1s --unwind user." in shown


def test_systemd_accepts_the_units(prefix, tmp_path):
    for unit in UNITS.iterdir():
        text = unit.read_text().replace("ExecStart=", f"ExecStart={prefix}/bin/")
        (tmp_path / unit.name).write_text(text)
    command = ["systemd-analyze", "verify", "--man=no", *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "pilotlight" not in done.stderr, done.stderr


def test_every_setting_in_the_sample_config_exists(tmp_path):
    text = re.sub(r"(?m)^#(?=\w)", "", (ROOT / "packaging/pilotlight.conf").read_text())
    (tmp_path / "a.conf").write_text(text + "[serve]\nmax-disk = much\n")
    flags = ("--config", tmp_path, "--listen", 0, "--data", tmp_path / "data")
    assert ": max-disk: " in pilotlight("serve", *flags, status=2).stderr


def as_in_unit(name):
    """A prefix that runs a command as an ordinary user with the unit's capabilities."""
    unit = configparser.RawConfigParser()
    unit.read(UNITS / f"pilotlight-{name}.service")
    names = unit["Service"]["CapabilityBoundingSet"].lower().split()
    assert unit["Service"].get("AmbientCapabilities", "").lower().split() == names
    wanted = ",".join(["-all", *(name.replace("cap_", "+") for name in names)])
    sets = [f"--{kind}={wanted}" for kind in ("bounding-set", "inh-caps", "ambient-caps")]
    return (*NOBODY, "--no-new-privs", *sets)


@pytest.mark.parametrize("name", ["up", "agent"])
def test_the_units_capabilities_profile_another_users_private_program(name, open_folder, tmp_path):
    require("bpf")
    private = shutil.copy(build_workload("heap_leak.c"), tmp_path)
    os.chmod(private, 0o700)
    program = open_folder / PILOTLIGHT.name
    preload = {**os.environ, "LD_PRELOAD": BUILD / "libpilotlight-heap.so"}
    data = open_folder / "data"
    with running(private, 600, env=preload) as target:
        flags = ("-p", target.pid, "-t", "all", "-F", 999, "--cache-dir", open_folder / "cache")
        flags += ("--overhead-budget", "100%")
        if name == "up":
            with Server(
                "up", *flags, "--data", data, prefix=as_in_unit("up"), program=program
            ) as up:
                await_named_samples(up.url)
                assert "not collecting" not in up.log()
        else:
            serving = {"prefix": as_in_unit("serve"), "program": program}
            with Server("serve", "--data", data, **serving) as server:
                flags += ("--server", server.url, "--spool", open_folder / "spool")
                with running(*as_in_unit("agent"), program, "agent", *flags):
                    await_named_samples(server.url)
    assert share(folded(data, "-t", "alloc"), ";main;(churn|lose_request)") > 0.2
    assert share(folded(data, "-t", "offcpu"), r";main;usleep;.*schedule_\[k\]") > 0.5
    assert total(data, "-t", "heap") > 0


def has_every_type(url):
    exports = (
        ("export", url, "-o", "-", "-t", kind) for kind in ("cpu", "offcpu", "alloc", "heap")
    )
    return all(pilotlight(*export, status=None).stdout for export in exports)


def await_named_samples(url):
    wait_for(lambda: has_every_type(url))
    # On a busy machine, libc's names follow its first samples.
    wait_for(lambda: share(folded(url, "-t", "offcpu"), ";usleep;"), 180, "libc's names")


def test_the_services_user_gets_the_system_store_that_it_owns(open_folder):
    require("root")
    script = 'mount -t tmpfs none /var/lib; install -d -o 65534 /var/lib/pilotlight; exec "$@"'
    prefix = ("unshare", "--mount", "sh", "-ec", script, "-", *as_in_unit("serve"))
    with Server("serve", prefix=prefix, program=open_folder / PILOTLIGHT.name) as server:
        assert os.path.exists(f"/proc/{server.process.pid}/root/var/lib/pilotlight/manifest.db")
