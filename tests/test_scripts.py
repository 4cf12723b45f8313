"""Debian's Ruby and PHP, which are stripped, show their own functions."""

import pytest

from support.scripts import PHP, PHP_JIT, RUBY, check_cart


@pytest.mark.parametrize("flags", [(), ("--yjit",)])
def test_ruby(tmp_path, flags):
    check_cart(tmp_path, RUBY, "/usr/bin/ruby", *flags)


@pytest.mark.parametrize("flags", [(), PHP_JIT])
def test_php(tmp_path, flags):
    check_cart(tmp_path, PHP, "/usr/bin/php", *flags)
