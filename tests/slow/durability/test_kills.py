"""Kills a store many more times than the unit tests have time for."""

import http.client
import random
import signal
import threading
import time
import urllib.request

from support.cli import Server, pilotlight_json, wait_for

KILLS = 200
PUSHERS = 4


def push_until_refused(url, prefix, acknowledged):
    for number in range(10**9):
        name = f"{prefix}_{number}"
        try:
            urllib.request.urlopen(f"{url}/ingest?name=app", f"{name} 1\n".encode(), 60).close()
        except (OSError, http.client.HTTPException):
            return
        acknowledged.add(name)


def test_killing_the_server_loses_nothing_acknowledged_and_doubles_nothing(tmp_path):
    moments = random.Random(1)
    acknowledged = set()
    for kill in range(KILLS):
        with Server("serve", "--data", tmp_path) as server:
            pushers = [
                threading.Thread(
                    target=push_until_refused, args=(server.url, f"f{kill}_{number}", acknowledged)
                )
                for number in range(PUSHERS)
            ]
            before = len(acknowledged)
            for pusher in pushers:
                pusher.start()
            wait_for(lambda: len(acknowledged) > before, what="the first push")
            time.sleep(moments.uniform(0, 0.05))
            server.stop(signal.SIGKILL)
            for pusher in pushers:
                pusher.join()

    kept = {row["name"]: row["self"] for row in pilotlight_json("top", tmp_path, "-n", 0)["rows"]}
    assert acknowledged <= kept.keys()
    assert len(set(kept.values())) == 1
    assert not list(tmp_path.glob("*.damaged"))
