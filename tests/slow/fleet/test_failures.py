"""The scenarios of tests/test_fleet.py, at full length."""

from support.fleet import kill_under_pushes, outlive_outage


def test_200_kills_lose_and_double_nothing(tmp_path):
    print(kill_under_pushes(tmp_path / "data", kills=200), "pushes")


def test_an_agent_outlives_a_two_minute_outage(tmp_path):
    outlive_outage(tmp_path, seconds=120)
