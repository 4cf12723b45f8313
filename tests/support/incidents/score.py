"""Holds what `findings` says of a wave's store against what was planted there."""

import dataclasses
import json
import re

from support.cli import pilotlight_json

LOOK_INTERVAL = 60


@dataclasses.dataclass
class Score:
    planted: dict  # By incident: its service, whether it happened, and what was measured.
    named: dict  # By incident: the finding that names it.
    others: list  # Every other finding.

    def on(self, service):
        return [finding for finding in self.others if finding["service"] == service]

    def on_bystanders(self):
        """On the databases, and on Pilotlight itself."""
        services = {each["service"] for each in self.planted.values()}
        return [finding for finding in self.others if finding["service"] not in services]


def _is_function(pattern, name):
    """Whether `name` is that function, with any package, class or parameters."""
    return re.search(rf"(^|\W)({pattern})(\(.*)?$", name) is not None


def names(finding, cause, service):
    if (finding["kind"], finding["service"]) != (cause.kind, cause.service or service):
        return False
    for field in ("function", "holder"):
        wanted, given = getattr(cause, field), finding.get(field)
        if wanted and not (_is_function(wanted, given) if given else field in cause.may_omit):
            return False
    return True


def describe(finding):
    return f"{finding['kind']} in {finding.get('function') or 'no function'}: {finding['summary']}"


def _findings(folder, *flags):
    return pilotlight_json("findings", folder / "store", *flags, timeout=600)["findings"]


def score(wave, folder):
    """Of the incidents of `wave` that were recorded in `folder`. Runs nothing but `findings`."""
    recorded = json.loads((folder / "planted.json").read_text())
    planted = recorded["incidents"]
    others = _findings(folder)
    named = {}
    for incident in wave.incidents:
        for finding in others:
            if any(names(finding, cause, incident.service) for cause in incident.causes):
                named[incident.name] = finding
                others.remove(finding)  # One problem is one finding, so a second counts against.
                break
    if not any(incident.causes for incident in wave.incidents):
        # A user may look at any time, such as while a cache is still filling.
        for end in range(int(recorded["start"]), int(recorded["end"]), LOOK_INTERVAL)[1:]:
            known = {(each["kind"], each["service"], each["function"]) for each in others}
            for each in _findings(folder, "--to", end):
                if (each["kind"], each["service"], each["function"]) not in known:
                    each["summary"] += f" (asked after {end - recorded['start']:.0f} s)"
                    others.append(each)
    return Score(planted, named, others)


def report(scores, chosen):
    """The lines of the final table, given each wave's Score and the names of chosen incidents."""
    lines = []
    problems = named = twins = on_twins = elsewhere = 0
    for wave, found in scores:
        lines.append(f"{wave.name}:")
        for incident in wave.incidents:
            if incident.name not in chosen or incident.name not in found.planted:
                continue
            others = found.on(incident.service)
            finding = found.named.get(incident.name)
            if incident.causes:
                problems, named = problems + 1, named + bool(finding)
                elsewhere += len(others)
                verdict = "named" if finding else "MISSED"
            else:
                twins, on_twins = twins + 1, on_twins + len(others)
                verdict = "ALARM" if others else "quiet"
            planted = found.planted[incident.name]
            verdict = verdict if planted["happened"] else "NOT PLANTED"
            lines.append(f"  {verdict:<7} {incident.name}: {planted['truth']}")
            lines += [f"        = {describe(finding)}"] if finding else []
            lines += [f"        ! {describe(other)}" for other in others]
        bystanders = found.on_bystanders()
        lines += [f"  ALARM   {describe(other)}" for other in bystanders]
        elsewhere += len(bystanders)
    return lines + [
        f"named {named} of {problems} incidents; {on_twins} findings on {twins} twins;"
        f" {elsewhere} other findings that were not planted"
    ]
