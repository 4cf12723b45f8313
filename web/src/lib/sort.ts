interface Sortable<Row> {
  key: string;
  order?: (row: Row) => number | string;
}

/** Choosing a column again reverses it. */
export function nextSort(sort: string, key: string): string {
  return sort === key ? `-${key}` : key;
}

/** Numbers sort largest first, and text from A. Ties keep their order. */
export function sortRows<Row>(
  rows: readonly Row[],
  columns: readonly Sortable<Row>[],
  sort: string,
): readonly Row[] {
  const order = columns.find(({ key }) => key === sort.replace(/^-/, ""))?.order;
  if (!order) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  return [...rows].sort((one, other) => {
    const [left, right] = [order(one), order(other)];
    if (typeof left === "string") return sign * left.localeCompare(String(right));
    return left === right ? 0 : sign * (Number(right) - left);
  });
}
