// Writes histories as OTLP's JSON.

export const START = Date.UTC(2025, 2, 1, 12);
const TICK = 10;
const MILLISECOND = 1e6;
const GAUGES = ["heap", "rss"];

function seeded(state) {
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

class Dictionary {
  tables = {
    stringTable: [""],
    functionTable: [{}],
    locationTable: [{}],
    stackTable: [{}],
    attributeTable: [{}],
    mappingTable: [{}],
    linkTable: [{}],
  };
  #known = new Map();

  #add(table, entry) {
    const key = table + JSON.stringify(entry);
    if (!this.#known.has(key)) this.#known.set(key, this.tables[table].push(entry) - 1);
    return this.#known.get(key);
  }

  string = (text) => this.#add("stringTable", text);

  attributes = (labels) =>
    Object.entries(labels).map(([key, stringValue]) =>
      this.#add("attributeTable", { keyStrindex: this.string(key), value: { stringValue } }),
    );

  /** Root first; a frame is "function" or "function@line". */
  stack(folded) {
    if (folded === "") return 0;
    const locations = folded.split(";").map((frame) => {
      const [name, line] = frame.split("@");
      const functionIndex = this.#add("functionTable", {
        nameStrindex: this.string(name),
        filenameStrindex: line ? this.string("shop.c") : 0,
      });
      return this.#add("locationTable", { lines: [{ functionIndex, line: Number(line ?? 0) }] });
    });
    return this.#add("stackTable", { locationIndices: locations.reverse() });
  }
}

const nanos = (offset) => `${START + offset}000000`;

/** Gathers profiles, whose times are milliseconds after START. */
export function recorder() {
  const random = seeded(1);
  const dictionary = new Dictionary();
  const resources = [];

  /** Adds a profile of `[stack, labels, [[offset, value]]]` rows. */
  function profile(labels, [type, unit], from, to, rows) {
    const samples = rows
      .filter(([, , events]) => events.length > 0)
      .map(([stack, own, events]) => ({
        stackIndex: dictionary.stack(stack),
        attributeIndices: dictionary.attributes(own),
        values: events.map(([, value]) => value),
        ...(GAUGES.includes(type)
          ? {}
          : { timestampsUnixNano: events.map(([offset]) => nanos(offset)) }),
      }));
    const sampleType = {
      typeStrindex: dictionary.string(type),
      unitStrindex: dictionary.string(unit),
    };
    const attributes = Object.entries(labels).map(([key, stringValue]) => ({
      key,
      value: { stringValue },
    }));
    const profiles = [
      { sampleType, samples, timeUnixNano: nanos(from), durationNano: (to - from) * MILLISECOND },
    ];
    resources.push({ resource: { attributes }, scopeProfiles: [{ profiles }] });
  }

  /** Adds rows of `[stack, share of the time, labels, from, to]`, sampled by a clock. */
  function timed(labels, type, from, to, rows) {
    const sampled = rows.map(([stack, share, own = {}, first = from, last = to]) => {
      const events = [];
      for (let at = first; at < last; at += TICK)
        if (random() < share) events.push([at, TICK * MILLISECOND]);
      return [stack, own, events];
    });
    profile(labels, [type, type === "alloc" ? "bytes" : "nanoseconds"], from, to, sampled);
  }

  const toJson = () =>
    JSON.stringify({ resourceProfiles: resources, dictionary: dictionary.tables });
  return { profile, timed, toJson };
}
