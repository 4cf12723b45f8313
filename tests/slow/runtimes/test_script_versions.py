"""The versions of Ruby and PHP that conda-forge has, with and without their compilers."""

import pytest

from support.conda import conda_prefix
from support.scripts import PHP, PHP_JIT, RUBY, check_cart


@pytest.mark.parametrize("version", ["3.1", "3.2", "3.3", "3.4", "4.0"])
@pytest.mark.parametrize("flags", [(), ("--yjit",)])
def test_ruby(tmp_path, version, flags):
    check_cart(tmp_path, RUBY, conda_prefix(f"ruby={version}") / "bin" / "ruby", *flags)


@pytest.mark.parametrize("version", ["8.1", "8.5"])
@pytest.mark.parametrize("flags", [(), PHP_JIT])
def test_php(tmp_path, version, flags):
    if flags and version == "8.1":  # Later ones have it built in.
        flags += ("-dzend_extension=opcache",)
    check_cart(tmp_path, PHP, conda_prefix(f"php={version}") / "bin" / "php", *flags)
