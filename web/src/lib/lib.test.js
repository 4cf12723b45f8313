import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { formatChange, formatChangeInterval, formatRate, formatShare, formatValue } from "./format";
import { PALETTES, toLinear, toRgb } from "./palette";
import { complete, labelValue, parseSelector, withLabel } from "./selector";
import { nextSort, sortRows } from "./sort";
import { chooseStep, decodeRange, encodeRange, HOUR, MINUTE, parseRange } from "./time";

describe("numbers", () => {
  it("are shown in the unit that suits them", () => {
    const times = [0, 999, 999_999, 1.5e9, 90e9, -2e6].map((value) =>
      formatValue(value, "nanoseconds"),
    );
    assert.deepEqual(times, ["0", "999ns", "1ms", "1.5s", "1m30s", "−2ms"]);
    assert.deepEqual(
      [59.99, 253, 3599.7, -5400, 90_000].map((value) => formatValue(value, "seconds")),
      ["1m", "4m13s", "1h", "−1h30m", "1d1h"],
    );
    assert.deepEqual([formatValue(1536, "bytes"), formatValue(0.25, "count")], ["1.5 KiB", "0.25"]);
    assert.equal(formatRate(2.5e8, "cpu", "nanoseconds"), "0.25 cores");
    assert.equal(formatRate(2048, "alloc", "bytes"), "2 KiB/s");
  });

  it("never round a share to nothing or to all", () => {
    assert.deepEqual([0, 1e-6, 0.005, 0.6, 0.99999, 1].map(formatShare), [
      "0%",
      "<0.01%",
      "0.50%",
      "60.0%",
      ">99.9%",
      "100%",
    ]);
    assert.deepEqual(
      [0.1, -0.5, 1.5].map((change) => formatChange(change)),
      ["+10.0%", "−50.0%", "2.5×"],
    );
    assert.equal(formatChangeInterval({ value: 1.2, low: 0.8, high: 11 }), "1.8× to 12×");
  });

  it("sort largest first, and back", () => {
    const columns = [{ key: "size", order: (row) => row }];
    assert.deepEqual(sortRows([2, Infinity, 10], columns, "size"), [Infinity, 10, 2]);
    assert.deepEqual(sortRows([2, 10, 1], columns, nextSort("size", "size")), [1, 2, 10]);
  });
});

describe("times", () => {
  it("survive the URL, and nonsense is no range", () => {
    assert.deepEqual(decodeRange(encodeRange({ from: 1001, to: 1300 })), { from: 1001, to: 1300 });
    for (const text of ["", "1h", "x_y", encodeRange({ from: 5, to: 5 })])
      assert.equal(decodeRange(text), null);
  });

  it("keep the last sample of a range that is finer than a millisecond", () => {
    assert.deepEqual(parseRange("1970-01-01T00:00:01Z", "1970-01-01T00:00:01.000000001Z"), {
      from: 1000,
      to: 1001,
    });
  });

  it("use whole minutes and hours for long ranges", () => {
    assert.deepEqual(
      [4, 240].map((hours) => chooseStep({ from: 0, to: hours * HOUR }, 240)),
      [MINUTE, HOUR],
    );
  });
});

describe("selectors", () => {
  it("hold any value", () => {
    for (const value of ['a"b', "c\\n", "d\ne", "{f}, g=", "'", ""]) {
      const selector = withLabel('host=~"web.*"', "a b", value);
      assert.equal(labelValue(selector, "a b"), value);
      assert.equal(withLabel(selector, "a b", null), '{host=~"web.*"}');
    }
  });

  it("keep the other conditions as they were written", () => {
    assert.equal(
      withLabel(String.raw`{a=~"x\\.\d", b='\t'}`, "c", "1"),
      String.raw`{a=~"x\\.\d", b='\t', c="1"}`,
    );
  });

  it("are left alone when faulty, for the server to explain", () => {
    assert.equal(parseSelector('{a="1" b="2"}'), null);
    assert.equal(withLabel("{a=", "b", "2"), "{a=");
  });

  it("complete names, then values", () => {
    const labels = new Map([
      ["host", ["db", "web.1"]],
      ["ghost", []],
    ]);
    const offers = (text) =>
      complete(text.replace("|", ""), text.indexOf("|"), labels).map((each) => each.text);
    assert.deepEqual(offers("ho|"), ['{host="}', '{ghost="}']);
    assert.deepEqual(offers('{a="x, y", host="w|}'), ['{a="x, y", host="web.1"}']);
    assert.deepEqual(offers('{host=~"w|e", a="1"}'), [String.raw`{host=~"web\\.1", a="1"}`]);
    assert.deepEqual(offers('{host="db"|}'), []);
  });
});

// Machado, Oliveira and Fernandes's model (2009) at full severity, on linear RGB.
const VISION = {
  normal: [1, 0, 0, 0, 1, 0, 0, 0, 1],
  protanopia: [0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052],
  deuteranopia: [0.367, 0.861, -0.228, 0.28, 0.673, 0.047, -0.012, 0.043, 0.969],
  tritanopia: [1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304],
};
const TO_CONES = [0.412, 0.536, 0.051, 0.212, 0.681, 0.107, 0.088, 0.282, 0.63];
const TO_OKLAB = [0.21, 0.794, -0.004, 1.978, -2.429, 0.451, 0.026, 0.783, -0.809];
const times = (matrix, vector) =>
  [0, 3, 6].map((row) => vector.reduce((sum, part, at) => sum + part * matrix[row + at], 0));

/** In OKLab, where 0.02 is just noticeable. */
function distance(one, other, vision) {
  const seen = (hex) =>
    times(TO_OKLAB, times(TO_CONES, times(vision, toRgb(hex).map(toLinear))).map(Math.cbrt));
  return Math.hypot(...seen(one).map((part, at) => part - seen(other)[at]));
}

describe("the palette", () => {
  for (const [name, vision] of Object.entries(VISION)) {
    it(`keeps kinds of code, and more and less, apart under ${name}`, () => {
      const close = Object.values(PALETTES).flatMap(({ kinds, more, less, neutral }) => {
        const code = Object.entries(kinds).flatMap(([kind, color]) =>
          kind === "root" ? [] : [color],
        );
        const pairs = [code, [more, less, neutral]].flatMap((set) =>
          set.flatMap((one, at) => set.slice(0, at).map((other) => [one, other])),
        );
        return pairs.filter(([one, other]) => distance(one, other, vision) < 0.08);
      });
      assert.deepEqual(close, []);
    });
  }
});
