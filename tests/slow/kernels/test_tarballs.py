"""Each architecture's tarball records on an old glibc and on musl, with its heap library."""

import json
import shutil

import pytest

from debian_packages import TRIPLES, DebianPackages
from support.debian import output_of
from support.guest import CACHE, Guest
from support.packages import run_packaging

# What a root holds, a program to record there, and a function that its work goes through.
# The second has what Alpine has: musl, busybox and no glibc.
ROOTS = {
    "debian-11": (
        ("bullseye", ["perl-base"]),
        "/usr/bin/perl -e 'push @all, q(x) x 1000 for 1 .. 60_000'",
        "perl_run",
    ),
    "musl": (("bookworm", ["musl", "busybox-static"]), "/heap_leak 0.1", "main"),
}
QUESTIONS = ("top -n 0", "top -n 0 -t alloc", "check")


def musl_workload(guest, source):
    """As musl-gcc would build it, which exists only for this machine's architecture."""
    architecture, machine = guest.architecture, TRIPLES[guest.architecture].split("-")[0]
    root = DebianPackages(architecture, CACHE / f"{architecture}-musl-dev").root(["musl-dev"])
    headers, libraries = (root / f"usr/{kind}/{machine}-linux-musl" for kind in ("include", "lib"))
    shared = root / f"lib/{machine}-linux-musl"
    return guest.workload(
        source,
        *("-nostdinc", f"-isystem{headers}", f"-B{libraries}", f"-L{shared}"),
        *("-nodefaultlibs", "-lc", "-lgcc", f"-Wl,--dynamic-linker=/lib/ld-musl-{machine}.so.1"),
    )


@pytest.fixture(scope="module", params=TRIPLES)
def outcomes(request, tmp_path_factory):
    architecture, guest = request.param, Guest(request.param)
    dist, host = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("host")
    run_packaging(dist, architecture)
    (tarball,) = dist.glob(f"*-{TRIPLES[architecture].split('-')[0]}.tar.gz")
    commands = {}
    for name, ((suite, packages), program, _) in ROOTS.items():
        fetched = DebianPackages(architecture, CACHE / f"{architecture}-{name}", suite)
        root = shutil.copytree(fetched.root(packages), host / name, symlinks=True)
        for folder in ("proc", "sys", "dev", "tmp", "opt"):
            (root / folder).mkdir(exist_ok=True)
        output_of("tar", "-xf", tarball, "-C", root / "opt", "--strip-components=1")
        inside = f"chroot /host/{name} /opt/bin/pilotlight"
        commands[
            name
        ] = f"""
            for folder in proc sys dev tmp; do mount -o rbind /$folder /host/{name}/$folder; done
            {inside} record -t cpu,alloc -F 499 -o /tmp/{name} -- {program}"""
        for question in QUESTIONS:
            commands[name, question] = f"{inside} {question} /tmp/{name} --json"
        commands[
            name, "labels"
        ] = f"LD_PRELOAD=/opt/lib/libpilotlight-labels.so chroot /host/{name} {program}"
    shutil.copy(musl_workload(guest, "heap_leak.c"), host / "musl")
    assert not list((host / "musl/lib").glob("*/libc.so.6"))
    return dict(zip(commands, guest.run(list(commands.values()), [], host=host)))


def output(outcome):
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout


@pytest.mark.parametrize("root", ROOTS)
def test_it_records_cpu_time_and_allocations(outcomes, root):
    output(outcomes[root])
    assert "plain perf events" not in outcomes[root].stderr
    cpu, alloc, check = (json.loads(output(outcomes[root, question])) for question in QUESTIONS)
    for top in (cpu, alloc):
        shares = {row["name"]: row["total_share"]["value"] for row in top["rows"]}
        assert shares.get(ROOTS[root][2], 0) > 0.7, shares
    assert alloc["total"] > 40 << 20
    assert check["whole_share"] > 0.95


@pytest.mark.parametrize("root", ROOTS)
def test_the_labels_library_loads(outcomes, root):
    assert (outcomes[root, "labels"].status, outcomes[root, "labels"].stderr) == (0, "")
