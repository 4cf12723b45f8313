"""A terminal for a program to run on."""

import os
import pty
import select

from support.cli import wait_for


class Screen:
    def __enter__(self):
        self._ours, self.fd = pty.openpty()
        self.shown = b""
        return self

    def __exit__(self, *_):
        os.close(self._ours)
        os.close(self.fd)

    def type(self, keys):
        os.write(self._ours, keys)

    def wait_for(self, text):
        def has_shown():
            while select.select([self._ours], [], [], 0)[0]:
                self.shown += os.read(self._ours, 4096)
            return text in self.shown

        wait_for(has_shown, what=f"the terminal to show {text}")
