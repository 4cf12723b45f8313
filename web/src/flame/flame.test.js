import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { contrast, PALETTES } from "../lib/palette";
import { diffColor, paintOf } from "./color";
import {
  between,
  cellAt,
  findZoom,
  forkRow,
  formatZoom,
  layOut,
  PAGE,
  rowToReveal,
  viewportOf,
} from "./layout";
import { exactPattern, fitName, searchPattern, splitName, splitPattern } from "./names";
import { buildTree, codeKind, kindsByName, lacksDetail, neighbour } from "./tree";

/** An answer of the server, from rows of depth, name, self and trimmed. Names serve as ids. */
function answer(...rows) {
  const column = (at) => rows.map((row) => row[at] ?? 0);
  const zeros = rows.map(() => 0);
  const nodes = {
    id: column(1),
    depth: column(0),
    name: [...rows.keys()],
    self: column(2),
    trimmed: column(3),
  };
  const rest = Object.fromEntries(
    ["kind", "inlined", "library", "total", "samples", "low", "high"].map((name) => [name, zeros]),
  );
  return { unit: "count", total: 100, names: column(1), nodes: { ...rest, ...nodes } };
}

function picture(tree, zoomText = "", pixels = 1000) {
  const zoom = findZoom(tree, zoomText);
  return layOut(tree.root, zoom, viewportOf(zoom), pixels);
}

const describeCell = (cell) =>
  `${formatZoom(cell) || "all"} ${cell.row} ${Math.round(cell.left)}+${Math.round(cell.width)}`;

describe("flame graph layout", () => {
  const overview = answer([0, "all"], [1, "a", 10, 20], [1, "b", 30], [2, "c", 40]);

  it("puts the widest first, and gives what was trimmed a cell", () => {
    const cells = picture(buildTree(overview));
    assert.deepEqual(cells.map(describeCell).sort(), [
      "a 1 700+300",
      "all 0 0+1000",
      "a~0 2 700+200",
      "b 1 0+700",
      "c 2 0+400",
    ]);
    assert.equal(cellAt(cells, 399, 45).node.name, "c");
    assert.equal(cellAt(cells, 500, 45), null);
  });

  it("fills the width with the zoomed frame and its ancestors", () => {
    assert.deepEqual(picture(buildTree(overview), "c").map(describeCell), [
      "all 0 0+1000",
      "b 1 0+1000",
      "c 2 0+1000",
    ]);
    assert.equal(findZoom(buildTree(overview), "gone").node.name, "all");
  });

  it("takes in detail without moving anything", () => {
    const detail = answer([0, "all"], [1, "a", 10], [2, "d", 5], [2, "e", 15], [1, "b", 30, 40]);
    const tree = buildTree(overview, [detail]);
    assert(lacksDetail(buildTree(overview).root) && !lacksDetail(tree.root));
    assert.deepEqual(picture(tree).map(describeCell).sort(), [
      "a 1 700+300",
      "all 0 0+1000",
      "b 1 0+700",
      "c 2 0+400",
      "d 2 850+50",
      "e 2 700+150",
    ]);
    assert.equal(neighbour(tree.byId.get("e"), "right").name, "d");
    assert.equal(neighbour(tree.byId.get("e"), "left").name, "e");
  });

  it("reaches every one of many equal children, page by page, on a phone too", () => {
    const tree = buildTree(
      answer([0, "all"], ...Array.from({ length: 2050 }, (_, at) => [1, `f${at}`, 1])),
    );
    const seen = new Set();
    let pages = 0;
    for (let zoom = ""; zoom !== null; pages++) {
      const cells = picture(tree, zoom, 320);
      for (const cell of cells) if (cell.skip === null) seen.add(cell.node.name);
      const rest = cells.find((cell) => cell.skip !== null);
      assert(!rest || rest.width > 30);
      zoom = rest ? formatZoom(rest) : null;
    }
    assert.equal(seen.size, 2051);
    assert.equal(pages, 1 + Math.ceil(2050 / PAGE));
  });

  it("gives the least remainder room to be clicked", () => {
    const cells = picture(buildTree(answer([0, "all"], [1, "big", 1e6], [1, "speck", 1])));
    assert.equal(formatZoom(cellAt(cells, 998, 25)), "all~1");
  });

  it("keeps negative values and very deep stacks in bounds", () => {
    assert.deepEqual(
      picture(buildTree(answer([0, "all"], [1, "up", 30], [1, "down", -70]))).map(describeCell),
      ["all 0 0+1000", "down 1 0+700", "up 1 700+300"],
    );
    const deep = Array.from({ length: 50_000 }, (_, depth) => [
      depth,
      `f${depth}`,
      depth === 49_999 ? 1 : 0,
    ]);
    assert.equal(picture(buildTree(answer(...deep))).length, deep.length);
  });

  it("finds where the stacks part, but not in a lone stack or inside the kernel", () => {
    const trunk = [
      [0, "all"],
      [1, "start"],
      [2, "main"],
    ];
    const forked = buildTree(answer(...trunk, [3, "a", 60], [3, "b", 39], [1, "stray", 1]));
    assert.equal(forkRow(forked.root), 2);
    assert.equal(forkRow(buildTree(answer(...trunk, [3, "a", 60])).root), 0);
    forked.byId.get("main").kind = "kernel";
    assert.equal(forkRow(forked.root), 0);
  });

  it("reveals the widest wanted frame, unless one is in view", () => {
    const cells = picture(buildTree(overview));
    const reveal = (names, height) =>
      rowToReveal(cells, (name) => names.includes(name), { top: 0, height });
    assert.deepEqual(
      [reveal(["a", "c"], 20), reveal(["a", "c"], 40), reveal(["all", "gone"], 20)],
      [2, null, null],
    );
  });

  it("glides from one viewport to the other, with the target always in sight", () => {
    const [from, to] = [
      { x: 0, width: 1000 },
      { x: 900, width: 1 },
    ];
    assert.deepEqual([between(from, to, 0), between(from, to, 1)], [from, to]);
    for (const progress of [0.1, 0.5, 0.9]) {
      const { x, width } = between(from, to, progress);
      assert(x <= to.x && x + width >= to.x + to.width);
    }
  });
});

describe("flame graph colour", () => {
  for (const [theme, palette] of Object.entries(PALETTES)) {
    it(`keeps every label readable in the ${theme} theme`, () => {
      const frames = Object.keys(palette.kinds).flatMap((kind) =>
        Array.from({ length: 200 }, (_, at) => ({ kind, name: `f${at}` })),
      );
      const changes = [-10, -3, 0, 3, 10].map((change) => ({ width: 10, diff: { change } }));
      for (const node of [...frames, ...changes]) {
        const { fill, ink } = paintOf(node, false, palette);
        assert(contrast(fill, ink) >= 4.5, `${node.kind} ${fill}`);
      }
    });
  }

  it("tells a note from a function", () => {
    assert.deepEqual(
      ["[unknown]", "[cut: too deep]", "[T]::len[abi:v1]"].map((name) => codeKind(name)),
      ["unknown", "cut", "application"],
    );
  });

  it("gives a function the kind that it has where it is widest", () => {
    const tree = buildTree(answer([0, "all"], [1, "wide", 9], [1, "thin", 1]));
    Object.assign(tree.byId.get("thin"), { name: "wide", kind: "inlined" });
    assert.equal(kindsByName(tree).get("wide"), "application");
  });

  it("colours a difference only beyond noise", () => {
    const { light } = PALETTES;
    assert.deepEqual(
      [0, 50, -50].map((change) => diffColor(change, 10, light)),
      [light.neutral, light.more, light.less],
    );
    assert.notEqual(diffColor(0.001, 10, light), light.neutral);
  });
});

describe("names", () => {
  it("finds a function's own name in any language", () => {
    const owns = {
      "void db::Table<a::Key, Value>::Insert(std::pair<A, B>) const": "Insert",
      "(anonymous namespace)::Walk(int)": "Walk",
      "Run()::{lambda(int)#1}::operator()(int) const": "operator()",
      "Out::operator<<(a::B)": "operator<<",
      "net/http.(*conn).serve": "serve",
      "java.util.HashMap.get": "get",
      "<T as core::fmt::Debug>::fmt": "fmt",
      "handle (app/views.py:12)": "handle ",
      "libc.so.6+0x1a20": "libc.so.6+0x1a20",
      "parse.constprop.0": "parse.constprop.0",
      "a::": "a::",
    };
    for (const [name, own] of Object.entries(owns)) {
      assert.equal(splitName(name).own, own);
      assert.equal(Object.values(splitName(name)).join(""), name);
    }
  });

  it("shortens a name by what tells least", () => {
    const name = "storage::Table::Insert(Key const&)";
    assert.deepEqual(
      [60, 22, 14, 8, 4].map((length) => fitName(name, length)),
      [name, "storage::Table::Insert", "…Table::Insert", "Insert", "Ins…"],
    );
    assert.deepEqual(
      [14, 8].map((length) => fitName("libsqlite3.so.0+0x3b0a0", length)),
      ["libsq…+0x3b0a0", "libsqli…"],
    );
  });

  it("takes a search that is no regex literally", () => {
    assert(searchPattern("OPERATOR[").test("operator[]"));
    assert.equal(searchPattern(""), null);
  });

  it("finds a name that is typed as shown, and no other", () => {
    const names = [
      "[unknown]",
      "Cmp::operator()(int)",
      "Set::operator|(int)",
      "main.(*T).Run",
      "Map[go.*u8]",
    ];
    for (const name of names)
      assert.deepEqual(
        names.filter((each) => searchPattern(name).test(each)),
        [name],
      );
    for (const regex of ["^par", "se1$", "lex|parse", "p.*e", "e[0-9]", "e\\d"])
      assert(searchPattern(regex).test("parse1"), regex);
  });

  it("shows exact patterns as names", () => {
    const names = (pattern) => splitPattern(pattern).map(({ name }) => name);
    assert.deepEqual(names(["a|b", "f(x)"].map(exactPattern).join("|")), ["a|b", "f(x)"]);
    assert.deepEqual(names("^a.*"), ["^a.*"]);
  });
});
