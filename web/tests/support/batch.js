// Writes a batch as an agent sends it (src/profile/batch_codec.cc), but without stacks. No other
// format can carry a measure, such as `__cpu_request`.

function varint(number) {
  const bytes = [];
  let rest = BigInt(number);
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

const signed = (number) => varint(number < 0 ? -2n * BigInt(number) - 1n : 2n * BigInt(number));
const text = (bytes) => Buffer.concat([varint(Buffer.byteLength(bytes)), Buffer.from(bytes)]);
const column = (parts) => text(Buffer.concat(parts));
const nanos = (milliseconds) => BigInt(milliseconds) * 1_000_000n;

/** Each of `rows` is `[[type, unit, isGauge], labels, value]`, and lasts from `from` to `to`. */
export function encodeBatch(from, to, rows) {
  const types = [...new Set(rows.map(([type]) => type))];
  const strings = [...new Set(rows.flatMap(([, labels]) => Object.entries(labels).flat()))];
  const onlyFirst = (value) => column(rows.map((_, at) => signed(at === 0 ? value : 0)));
  const EXACT = 2;
  return Buffer.concat([
    Buffer.from("PLTb\x01"),
    Buffer.from(new BigInt64Array([0n, 0n, nanos(from), nanos(to)]).buffer),
    varint(types.length),
    ...types.flatMap(([name, unit, isGauge]) => [
      text(name),
      text(unit),
      varint(isGauge ?? 0),
      varint(0),
    ]),
    column(strings.map((each) => varint(Buffer.byteLength(each)))),
    text(strings.join("")),
    Buffer.alloc(10), // No binaries, and no frames in eight columns.
    Buffer.from([0, 1, 0, 0, 0, 0]), // Nor stacks, in four.
    varint(rows.length),
    ...rows.flatMap(([, labels]) => [
      varint(Object.keys(labels).length),
      ...Object.entries(labels)
        .sort()
        .flat()
        .map((each) => varint(strings.indexOf(each) + 1)),
    ]),
    onlyFirst(nanos(from)),
    onlyFirst(nanos(to - from)),
    column(rows.map(([type]) => varint(types.indexOf(type)))),
    column(rows.map(() => varint(0))),
    column(rows.map((_, at) => varint(at + 1))),
    column(rows.map(() => varint(EXACT))),
    column(rows.map(([, , value]) => signed(Math.round(value)))),
    column(rows.map(() => varint(1))),
  ]);
}
