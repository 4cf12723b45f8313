"""The commands and options that the binary's help names."""

import functools
import re

from support.cli import pilotlight


@functools.cache
def commands():
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", pilotlight("--help").stdout, re.MULTILINE)


@functools.cache
def options_of(command):
    text = pilotlight(*command.split(), "--help").stdout
    found = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", text, re.MULTILINE)
    return {name for names in found for name in names if name}


def long_options_of(command):
    return {name for name in options_of(command) if name.startswith("--")}
