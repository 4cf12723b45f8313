"""Runs `up` for long, under load and misfortune. See tests/slow/soak."""
