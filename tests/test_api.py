"""The queries under /api/v1/, and how the page is served."""

import gzip
import json
import re
import urllib.error
import urllib.parse
import urllib.request

import pytest
from support.cli import Server, pilotlight, pilotlight_json

FOLDED = "main;parse;lex 400\nmain;parse 200\nmain;render 399\nmain;tiny;speck 1\n"


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    path = tmp_path_factory.mktemp("api") / "shop.folded"
    path.write_text(FOLDED)
    return path


@pytest.fixture(scope="module")
def server(profile):
    with Server("view", profile) as running:
        yield running


def fetch(server, path, data=None, headers=()):
    request = urllib.request.Request(server.url + path, data, dict(headers))
    try:
        response = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.headers, response.read()


def ask(server, route, status=200, data=None, **parameters):
    path = f"/api/v1/{route}?{urllib.parse.urlencode(parameters, doseq=True)}"
    got, _, body = fetch(server, path, data, {"content-type": "application/octet-stream"})
    assert got == status, body
    return json.loads(body)


def names(tree):
    return [tree["names"][at] for at in tree["nodes"]["name"]]


@pytest.mark.parametrize("command", ["top", "history", "check", "findings"])
def test_answers_are_those_of_the_command_line(server, profile, command):
    expected = pilotlight_json(command, profile, "--ignore", "render")
    assert ask(server, command, ignore="render") == expected


def test_zooming_brings_back_what_was_trimmed(server):
    trimmed = ask(server, "tree", min_share=0.01, snapshot="a")
    assert names(trimmed) == ["all", "main", "parse", "lex", "render"]
    assert trimmed["nodes"]["trimmed"] == [0, 1, 0, 0, 0]
    main = trimmed["nodes"]["id"][1]
    zoomed = ask(server, "tree", min_share=0.01, snapshot="a", node=main, skip=2, children=1)
    assert names(zoomed)[-2:] == ["tiny", "speck"]


def test_a_snapshot_is_shared_only_by_the_same_selection(server):
    totals = [ask(server, "search", pattern="lex", snapshot="b", focus=f) for f in ("", "parse")]
    assert [(each["matched"], each["total"]) for each in totals] == [(400, 1000), (400, 600)]


def test_repeated_filters_all_apply(server, profile):
    flags = ("--focus", "parse", "--focus", "lex|render")
    narrowed = ask(server, "top", focus=["parse", "lex|render"], snapshot="c")
    assert narrowed["total"] == 400
    assert ask(server, "top", focus="parse", snapshot="c")["total"] == 600
    for source in (profile, server.url):
        assert pilotlight_json("top", source, *flags)["total"] == 400
        assert pilotlight_json("top", source, "--ignore", "lex", "--ignore", "tiny")["total"] == 599


def test_several_files_a_side_are_compared_as_the_command_does(server, tmp_path):
    paths, ids = [], []
    for lex in (400, 410, 391, 900, 921):
        paths.append(tmp_path / f"{lex}.folded")
        paths[-1].write_text(FOLDED.replace("lex 400", f"lex {lex}"))
        ids.append(ask(server, "files", data=paths[-1].read_bytes(), name=paths[-1].name)["file"])
    sides = dict(base_file=ids[0], base_extra_file=ids[1:3], file=ids[3], extra_file=ids[4])
    assert ask(server, "diff", **sides) == pilotlight_json("diff", *paths[:3], "--vs", *paths[3:])

    tree = ask(server, "diff_tree", **sides)
    lex = names(tree).index("lex")
    assert tree["nodes"]["base_total"][lex] == pytest.approx(1201 / 3, abs=0.001)
    assert tree["nodes"]["total"][lex] == 910.5
    assert "base_file" in ask(server, "diff", 400, extra_file=ids[0])["message"]


def test_an_opened_file_can_be_queried_and_compared(server, profile, tmp_path):
    other = tmp_path / "other.folded"
    other.write_text(FOLDED.replace("lex 400", "lex 4000"))
    file = ask(server, "files", data=gzip.compress(other.read_bytes()), name="other.gz")["file"]
    assert ask(server, "catalog", file=file)["title"] == "other.gz"
    assert ask(server, "catalog")["title"] != "other.gz"
    assert (
        ask(server, "diff", base_file=file)["rows"]
        == pilotlight_json("diff", other, profile)["rows"]
    )


def test_exports_are_those_of_the_command_line_and_are_never_shown(server, profile):
    _, headers, body = fetch(server, "/api/v1/export?format=folded")
    assert body.decode() == pilotlight("export", profile, "--format", "folded", "-o", "-").stdout
    assert headers["content-disposition"] == 'attachment; filename="profile.folded"'


@pytest.mark.parametrize(
    "route, parameters, status, cause",
    [
        ("top", {"where": "{a="}, 400, "where: bad selector"),
        ("top", {"n": "-1"}, 400, "n: '-1' is not a count"),
        ("top", {"cpu_price": "nan"}, 400, "cpu_price"),
        ("top", {"type": "heap"}, 404, "samples"),
        ("top", {"file": "0123"}, 404, "no longer open"),
        ("tree", {"node": "xyz"}, 400, "node"),
        ("tree", {"inverted": "maybe"}, 400, "neither true nor false"),
        ("search", {"pattern": "("}, 400, "pattern"),
        ("history", {"by": "file"}, 400, "label:NAME"),
        ("heatmap", {"from": "3h", "to": "now"}, 400, "at most an hour"),
        ("growth", {"type": "samples"}, 400, "not a snapshot"),
        ("diff", {}, 400, "base_where"),
        ("annotate", {}, 400, "function"),
        ("export", {"format": "png"}, 400, "pprof"),
    ],
)
def test_a_bad_parameter_is_named(server, route, parameters, status, cause):
    assert cause in ask(server, route, status, **parameters)["message"]


def test_the_page_is_small_strict_and_cached(server):
    _, headers, page = fetch(server, "/")
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assets = [fetch(server, "/" + name) for name in re.findall(r'"(assets/.*?)"', page.decode())]
    assert [status for status, _, _ in assets] == [200] * 3
    assert sum(len(gzip.compress(body)) for _, _, body in assets) < 200_000
    assert fetch(server, "/", headers={"if-none-match": headers["etag"]})[0] == 304
