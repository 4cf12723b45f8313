"""What an incident and a wave are."""

import dataclasses
from typing import Callable

from support.incidents.programs import Program


@dataclasses.dataclass(frozen=True)
class Cause:
    """A finding that would name an incident. Each pattern must match the end of a name."""

    kind: str
    function: str
    holder: str | None = None
    service: str | None = None  # If it is not the incident's own.
    may_omit: tuple = ()  # Fields that cannot be known from outside. A wrong one still fails.


@dataclasses.dataclass(frozen=True)
class Incident:
    """One service's life during a wave. Without causes it is a healthy twin."""

    name: str
    service: str
    program: Program
    truth: Callable  # Checks that it happened, given the Observations; see truth.py.
    causes: tuple = ()  # Any one will do.
    load: float = 0.04  # As a share of the program's usual traffic.
    traffic: tuple = ()  # Besides that.
    settings: dict = dataclasses.field(default_factory=dict)
    restarts: dict = dataclasses.field(default_factory=dict)  # The settings that change, by time.
    backend_latency: dict = dataclasses.field(default_factory=lambda: {0: 0.02})  # By time.


@dataclasses.dataclass(frozen=True)
class Wave:
    """Incidents that share one host, and one `up`."""

    name: str
    seconds: float
    incidents: tuple
    profiler_first: bool = False  # Otherwise the services are running when `up` starts.

    def only(self, names):
        chosen = tuple(incident for incident in self.incidents if incident.name in names)
        return dataclasses.replace(self, incidents=chosen)
