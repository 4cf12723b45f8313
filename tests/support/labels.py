"""Checks of the labels that programs set, some of them made under every release of Go."""

from support.capture import by_label, record
from support.cli import pilotlight_json
from support.goroutines import build_go
from support.sanitizers import SLOWDOWN


def build_golabels(output, *flags, go="go", cgo=False):
    return build_go(output, "labels/golabels", *flags, go=go, cgo=cgo)


def assert_labelled(recording, function, label, value, *flags):
    """No sample in a function has another value, and only the earliest may have none."""
    values = by_label(recording, label, "--focus", function, *flags)
    named = {name: amount for name, amount in values.items() if name != "[none]"}
    assert list(named) == ([value] if value else []), values
    if value and named[value] < 0.98 * sum(values.values()):
        # They were taken before the profiler had read the program, which may be slow.
        assert named[value] > 0.5 * sum(values.values()), values
        flags = ("--focus", function, *flags)
        history = pilotlight_json(
            "history", recording, "--by", f"label:{label}", "--step", "50ms", *flags
        )
        (points,) = (each["points"] for each in history["series"] if each["name"] == value)
        times = [point["time"] for point in points if point["value"]]
        later = by_label(recording, label, "--from", times[1], *flags)
        assert later[value] >= 0.98 * sum(later.values()), later


def check_goroutines(folder, program):
    recording = record(folder, program, "mixed", 2 * SLOWDOWN)
    assert_labelled(recording, "^main.search$", "endpoint", "/search")
    assert_labelled(recording, "^main.search$", "tenant", "007")
    assert_labelled(recording, "^main.checkout$", "endpoint", "/checkout")
    assert_labelled(recording, "^main.checkout$", "tenant", None)
    assert_labelled(recording, "^main.unlabelled$", "endpoint", None)


def check_many_labels(folder, program):
    recording = record(folder, program, "many", 1.5 * SLOWDOWN)
    for number in range(12):
        assert_labelled(recording, "^main.search$", f"key{number}", f"value{number}")
    assert_labelled(recording, "^main.search$", "long", "x" + "é" * 63)
    assert_labelled(recording, "^main.search$", "exported_host", "forged")
    assert "forged" not in by_label(recording, "host")
