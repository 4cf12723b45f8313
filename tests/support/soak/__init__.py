"""Runs `up` for long, under load and faults. See tests/slow/soak."""
