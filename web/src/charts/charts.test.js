import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { toIso } from "../lib/time";
import { brush, nudge } from "./brush";
import { boxOf, cellAt, heatCeiling, heatRange, rangeOfCells } from "./heat";
import { sharesByStep } from "./lanes";
import { average, roundTop, spaceMarks, stack, toLines, versionsOf } from "./series";

function history(series, seconds = []) {
  const points = (values) =>
    values.map((value, at) => ({ time: toIso(at * 10_000), seconds: seconds[at] ?? 10, value }));
  return {
    step_seconds: 10,
    series: Object.entries(series).map(([name, values]) => ({ name, points: points(values) })),
  };
}

describe("timelines", () => {
  it("name only the marks that have room", () => {
    const marks = [30, 0, 5].map((time) => ({ name: `at ${time}`, time }));
    assert.deepEqual(
      spaceMarks(marks, 10).map(({ name }) => name),
      ["at 0", "", "at 30"],
    );
  });

  it("show rates, also in a step that was collected in part", () => {
    const partial = history({ a: [20, 40, 10, 0] }, [10, 10, 5, 0]);
    assert.deepEqual(toLines(partial).lines[0].values, [2, 4, 2, null]);
    assert.equal(average(partial, partial.series[0].points), 70 / 25);
    assert.deepEqual(stack(toLines(history({ a: [10, 20], b: [30, 0] })).lines), [
      [1, 2],
      [4, 2],
    ]);
  });

  it("find when each version ran", () => {
    assert.deepEqual(versionsOf(history({ new: [0, 0, 5], "[none]": [1, 1, 1], old: [5, 5, 0] })), [
      { name: "old", from: 0, to: 20_000 },
      { name: "new", from: 20_000, to: 30_000 },
    ]);
  });

  it("have round axes", () => {
    assert.deepEqual(
      [roundTop(0, false), roundTop(170, false), roundTop(1100, true)],
      [1, 200, 1280],
    );
  });

  it("select whole steps, in either direction, within the window", () => {
    const window = { from: 0, to: 1000 };
    assert.deepEqual(brush(window, 100, 0.55, 0.21), { from: 200, to: 600 });
    assert.deepEqual(brush(window, 100, 0.9, 7), { from: 900, to: 1000 });
    assert.deepEqual(nudge(window, { from: 700, to: 950 }, 100, false), { from: 750, to: 1000 });
    assert.deepEqual(nudge(window, { from: 700, to: 800 }, -100, true), { from: 700, to: 800 });
  });
});

describe("the heat map", () => {
  const grid = { from: 5000, seconds: 10, rows: 50, width: 100, height: 200 };

  it("runs up through a second, then across", () => {
    const [one, other] = [
      { x: 15, y: 21 },
      { x: 25, y: 181 },
    ].map((point) => cellAt(point, grid));
    assert.deepEqual(rangeOfCells(other, one, grid), { from: 6880, to: 7100 });
    assert.deepEqual(boxOf(one, grid), { x: 10, y: 20, width: 10, height: 4 });
    assert.equal(cellAt({ x: 1e6, y: -5 }, grid), 499);
  });

  it("shows the newest page, or the one around a selection", () => {
    const window = { from: 500, to: 600_500 };
    assert.deepEqual(heatRange(window, 60, null, null), { from: 541_000, to: 601_000 });
    assert.deepEqual(heatRange(window, 60, null, { from: 100_000, to: 100_300 }), {
      from: 70_000,
      to: 130_000,
    });
    assert.deepEqual(heatRange(window, 60, -9e9, null), { from: 0, to: 60_000 });
  });

  it("is not washed out by one outlier", () => {
    assert.equal(heatCeiling([0, ...Array(5000).fill(2), 1e6]), 5);
  });
});

describe("thread lanes", () => {
  it("let a long wait run on, and never show more than the whole step", () => {
    const lane = {
      running: [25, 0, 0, 150, 0],
      runnable: [0, 10, 0, 0, 0],
      blocked: [215, 0, 0, 0, 60],
      idle: [0, 0, 0, 0, 40],
    };
    assert.deepEqual(sharesByStep(lane, 100), [
      [0.25, 0, 0.75, 0],
      [0, 0.1, 0.9, 0],
      [0, 0, 0.5, 0],
      [1, 0, 0, 0],
      [0, 0, 0.2, 0.4],
    ]);
  });
});
