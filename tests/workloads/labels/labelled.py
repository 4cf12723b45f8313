import ctypes
import sys
import time

set_label = ctypes.CDLL(sys.argv[1]).pilotlight_set_label


def burn():
    end = time.process_time() + 1
    while time.process_time() < end:
        sum(range(1000))


def checkout():
    burn()


def unlabelled():
    burn()


set_label(b"endpoint", b"/checkout")
checkout()
set_label(b"endpoint", None)
unlabelled()
