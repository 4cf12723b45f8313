"""What pods request is stored beside their samples, and shows nowhere else."""

import json

from support.capture import OWN_PID_NAMESPACE, running
from support.cli import PILOTLIGHT, Server, wait_for
from support.machine import require
from support.pods import ApiServer, running_pod
from support.wire import request


def test_an_idle_pod_has_its_requests_which_only_its_team_sees(tmp_path):
    require("bpf")
    pods = [
        running_pod("shop", "idle", cpu="250m", memory="64Mi"),
        running_pod("rival", "other", cpu="2"),
        *(running_pod("shop", name, cpu="1") for name in ("finished", "private")),
    ]
    pods[2]["status"]["phase"] = "Succeeded"
    pods[3]["metadata"]["annotations"] = {"pilotlight/profile": "false"}
    (tmp_path / "teams").write_text('ours read {namespace="shop"}')
    (tmp_path / "token").write_text("all")
    token = ("--token-file", tmp_path / "token")
    with (
        ApiServer(pods, tmp_path) as api,
        Server(
            "serve", "--data", tmp_path / "data", "--team-tokens-file", tmp_path / "teams", *token
        ) as server,
        running(
            *OWN_PID_NAMESPACE,
            PILOTLIGHT,
            "agent",
            "-t",
            "cpu",
            "--server",
            server.url,
            "--spool",
            tmp_path / "spool",
            *token,
            *api.flags,
        ),
    ):

        def ask(report, token="all", **parameters):
            headers = {"Authorization": f"Bearer {token}"}
            return request(f"{server.url}/api/v1/{report}", None, headers, **parameters).json()

        def requested(type, token):
            found = ask("history", token, type=type, by="label:namespace,workload", step="1s")
            return {
                each["name"]: max(point["value"] or 0 for point in each["points"])
                for each in found.get("series", [])
            }

        wait_for(
            lambda: requested("__cpu_request", "all") == {"shop/idle": 250, "rival/other": 2000}
        )
        assert requested("__cpu_request", "ours") == {"shop/idle": 250}
        assert requested("__memory_request", "ours") == {"shop/idle": 64 << 20}
        assert "rival" not in json.dumps(ask("labels", "ours"))
        assert "_request" not in json.dumps(
            [ask("catalog")["types"], ask("findings"), ask("check")]
        )
