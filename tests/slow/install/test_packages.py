"""Each package is all that a minimal Debian needs to record a program."""

import json
import shlex

import pytest

from support.chroot import Chroot, bootstrap
from support.machine import require
from support.packages import make_packages

BUSY = shlex.quote("my %seen; $seen{$_ % 50000} .= 'x' for 1 .. 4_000_000")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    require("bpf")
    return make_packages(tmp_path_factory.mktemp("dist"))


def assert_records_perl(debian, program):
    debian.run(f"cd /root; {program} record -t all -F 999 -- perl -e {BUSY}")

    def answer(command):
        return json.loads(debian.run(f"cd /root; {program} {command} --json"))

    shares = {row["name"]: row["total_share"]["value"] for row in answer("top -n 0")["rows"]}
    assert shares["perl_run"] > 0.7
    assert answer("check")["whole_share"] > 0.95
    assert answer("top -t alloc")["total"] > 1 << 20


def test_the_deb_installs_records_and_goes_again(debian, packages):
    deb = debian.add(packages.deb)
    debian.run(f"apt-get update -q; apt-get install -qy --no-install-recommends {deb}")
    assert debian.run("dpkg --verify pilotlight") == ""
    assert debian.run("getent passwd pilotlight").endswith("/usr/sbin/nologin\n")
    assert_records_perl(debian, "pilotlight")

    debian.run(f"echo 'retention = 7d' >> /etc/pilotlight/pilotlight.conf; dpkg -i {deb}")
    assert "retention = 7d" in debian.run("cat /etc/pilotlight/pilotlight.conf")
    debian.run("dpkg --purge pilotlight")
    assert debian.run("find /etc /usr /var/cache -name '*pilotlight*'") == ""


def test_the_tarball_needs_no_package_on_debian_11(tmp_path, packages):
    bootstrap(tmp_path, "bullseye")
    debian = Chroot(tmp_path)
    folder = "'/opt/any where'"
    debian.run(f"mkdir {folder}; tar -xf {debian.add(packages.tarball)} -C {folder} --strip=1")
    assert_records_perl(debian, f"{folder}/bin/pilotlight")
