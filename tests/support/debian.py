"""Runs the system's tools."""

import subprocess


def output_of(*command, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{' '.join(words)}:\n{done.stdout[-5000:]}{done.stderr}"
    return done.stdout
