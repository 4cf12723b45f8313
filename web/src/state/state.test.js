import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { HOUR, toIso } from "../lib/time";
import { resolveScope, resolveWindow } from "./scope";
import { applyChange, formatState, parseState } from "./url";

const types = ["offcpu", "cpu", "heap"].map((name) => ({ name, gauge: name === "heap" }));
const catalog = {
  live: true,
  now: toIso(10 * HOUR),
  from: toIso(HOUR),
  to: toIso(9 * HOUR),
  types,
  measures: [],
};

describe("the URL", () => {
  it("holds any text, and leaves out what is usual", () => {
    const state = { ...parseState(""), view: "flame", search: "a&b=#?% +\n", inverted: true };
    state.focus = ["^a|b$", "c,d"];
    assert.deepEqual(parseState(formatState(state)), state);
    assert.equal(formatState(parseState("#/nowhere?what=1&fold=maybe")), "#/");
  });

  it("drops what a change makes meaningless", () => {
    const state = parseState("#/flame?zoom=1&search=x&selection=s");
    assert.equal(
      formatState(applyChange(state, { inverted: true })),
      "#/flame?selection=s&inverted=1&search=x",
    );
    assert.equal(formatState(applyChange(state, { file: "f" })), "#/flame?file=f");
    assert.deepEqual(applyChange(state, { view: "flame" }), state);
  });
});

describe("the scope", () => {
  const scope = (fragment) => resolveScope(parseState(fragment), catalog, "1");

  it("is the newest hour of a server, and all of a file", () => {
    assert.deepEqual(resolveWindow("", catalog), { from: 8 * HOUR, to: 9 * HOUR });
    assert.deepEqual(resolveWindow("", { ...catalog, live: false }), { from: HOUR, to: 9 * HOUR });
    assert.deepEqual(resolveWindow("1h", { ...catalog, to: toIso(10.5 * HOUR) }), {
      from: 9 * HOUR,
      to: 10 * HOUR,
    });
  });

  it("hides idle waits until they are asked for", () => {
    const where = (query) => scope(`#/flame?type=offcpu&${query}`).params.where;
    assert.deepEqual(["", "idle=1", 'where={wait="idle"}'].map(where), [
      '{wait!="idle"}',
      "",
      '{wait="idle"}',
    ]);
  });

  it("picks a type that the view can show", () => {
    const fragments = [
      "#/?type=heap",
      "#/flame?type=heap",
      "#/heatmap?type=heap",
      "#/memory?type=cpu",
      "#/locks",
    ];
    assert.deepEqual(
      fragments.map((fragment) => scope(fragment).type.name),
      ["cpu", "heap", "cpu", "heap", ""],
    );
  });
});
