"""Real services with planted problems, run beneath a default `up` and scored by its findings."""
