import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { withService } from "../lib/selector";
import { decodeRange } from "../lib/time";
import { parseState } from "../state/url";
import { joinServices } from "./services";
import { acrossDeploy, beforeAndAfter, swapSides } from "./sides";

describe("services", () => {
  const history = (unit, gauge, values) => ({
    unit,
    gauge,
    series: Object.entries(values).map(([name, value]) => ({
      name,
      values: name === "[other]" ? [] : ["", "", ...name.split("/")].slice(-3),
      points: [value].flat().map((each, time) => ({ time, value: each, seconds: 10 })),
    })),
  });

  it("cost what their average CPU and memory do", () => {
    const cpu = history("nanoseconds", false, { api: 20e9 });
    const memory = history("bytes", true, { api: 2 ** 30, cache: 2 ** 36 });
    const services = joinServices({ cpu, memory }, { coreHour: 1, gibHour: 0.5 });
    assert.deepEqual(
      services.map(({ name, monthlyCost }) => [name, monthlyCost / 730]),
      [
        ["cache", 32],
        ["api", 2.5],
      ],
    );
  });

  const idleCores = (used, requested) => {
    const [cpu, cpuRequests] = [
      history("nanoseconds", false, used),
      history("millicores", true, requested),
    ];
    const [namespace] = joinServices({ cpu, cpuRequests }, { coreHour: 1, gibHour: 0 }).filter(
      ({ name }) => name === "n",
    );
    return namespace.idleCost && namespace.idleCost / 730;
  };

  it("leave idle what all of a workload's services do not use", () => {
    assert.equal(idleCores({ "n/w/a": 5e9, "n/w/b": 10e9 }, { "n/w/a": 2000 }), 0.5);
  });

  it("are set against a request only for the time in which it is known", () => {
    assert.equal(idleCores({ "n/w/a": [90e9, 10e9] }, { "n/w/a": [0, 2000] }), 0.5);
  });

  it("are not called idle if their use may be among that of the others", () => {
    assert.equal(idleCores({ "[other]": 5e9 }, { "n/w/a": 2000 }), null);
  });

  it("do not pass their versions and processes on to the next one chosen", () => {
    assert.equal(
      withService('{service_name="a", host="h", version="1", pid="7"}', "b"),
      '{host="h", service_name="b"}',
    );
  });
});

describe("the sides of a comparison", () => {
  it("are the times around a restart, which changes no label", () => {
    const [where, at] = ['{service_name="a"}', (second) => new Date(second * 1000).toISOString()];
    const sides = acrossDeploy({
      where,
      base_where: where,
      base_from: at(0),
      base_to: at(5),
      from: at(6),
      to: at(9),
    });
    assert.deepEqual(decodeRange(sides.base_selection), { from: 0, to: 5000 });
    assert.deepEqual(decodeRange(sides.selection), { from: 6000, to: 9000 });
  });

  it("are the selection and as long before it, or the window's halves", () => {
    const ranges = (selection) => {
      const sides = beforeAndAfter({ from: 0, to: 100 }, selection);
      return [sides.base_selection, sides.selection].flatMap((text) =>
        Object.values(decodeRange(text)),
      );
    };
    assert.deepEqual(ranges({ from: 70, to: 90 }), [50, 70, 70, 90]);
    assert.deepEqual(ranges(null), [0, 50, 50, 100]);
  });

  it("are as they were after two swaps", () => {
    for (const query of [
      "where=a&base_where=b",
      "where=a&base_selection=s",
      "file=f&base_file=g&where=a&base_where=b",
    ]) {
      const state = parseState(`#/compare?${query}`);
      const once = { ...state, ...swapSides(state) };
      assert.notDeepEqual(once, state);
      assert.deepEqual({ ...once, ...swapSides(once) }, state);
    }
  });
});
