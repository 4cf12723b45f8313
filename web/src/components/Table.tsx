import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Estimate } from "../api/types";
import { clamp } from "../lib/clamp";
import { formatCount, formatInterval, formatShare } from "../lib/format";
import { nextSort, sortRows } from "../lib/sort";
import { moveFocus } from "./keys";

export interface Column<Row> {
  key: string;
  title: string;
  hint?: string;
  class?: string;
  /** Numbers sort largest first, and text from A. Without it the column does not sort. */
  order?: (row: Row) => number | string;
  cell: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  /** The rows that stand below one, sorted among themselves. */
  membersOf?: (row: Row) => readonly Row[];
  /** A column's key, with "-" before it to reverse. Empty keeps the rows' order. */
  sort?: string;
  onSort?: (sort: string) => void;
  isChosen?: (row: Row) => boolean;
  /** A shortcut for the pointer; each row must also hold a link or button that does the same. */
  onChoose?: (row: Row) => void;
  onHover?: (row: Row | null) => void;
}

const ROWS_AT_ONCE = 100;

function Heading<Row>({ column, sort = "", onSort }: { column: Column<Row> } & TableProps<Row>) {
  const { key, title, hint, order } = column;
  const firstIsUp = column.class?.includes("name") ?? false;
  const sorted = sort.replace(/^-/, "") === key;
  const direction = firstIsUp !== sort.startsWith("-") ? "ascending" : "descending";
  return (
    <th class={column.class} title={hint} aria-sort={sorted ? direction : undefined}>
      {order && onSort ? (
        <button onClick={() => onSort(nextSort(sort, key))}>{title}</button>
      ) : (
        <span>{title}</span>
      )}
    </th>
  );
}

export function Table<Row>(props: TableProps<Row>) {
  const { columns, sort = "", isChosen, onChoose, onHover } = props;
  const [most, setMost] = useState(ROWS_AT_ONCE);
  const rows = sortRows(props.rows, columns, sort).flatMap((row) => [
    row,
    ...sortRows(props.membersOf?.(row) ?? [], columns, sort),
  ]);
  const choose = (row: Row, { target }: Event) => {
    if (!(target as Element).closest("a, button")) onChoose?.(row);
  };
  return (
    <div class="scroll">
      <table class={onChoose && "choosable"}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading {...props} key={column.key} column={column} />
            ))}
          </tr>
        </thead>
        <tbody
          onPointerLeave={() => onHover?.(null)}
          onKeyDown={(event) => moveFocus(event, "a, button")}
        >
          {rows.slice(0, most).map((row, at) => (
            <tr
              key={at}
              aria-current={isChosen?.(row)}
              onClick={(event) => choose(row, event)}
              onPointerMove={() => onHover?.(row)}
            >
              {columns.map((column) => (
                <td key={column.key} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > most && (
        <button class="quiet more" onClick={() => setMost(most * 3)}>
          Show more of {formatCount(rows.length)}
        </button>
      )}
    </div>
  );
}

const percent = (share: number) => `${clamp(share, 0, 1) * 100}%`;

interface ShareBarProps {
  share: Estimate;
  most: number;
  amount: string;
  color?: string;
}

/** A share as a bar with its 95% interval as whiskers. A full bar stands for `most`. */
export function ShareBar({ share, most, amount, color }: ShareBarProps) {
  const { value, low, high } = share;
  const interval = formatInterval(share);
  return (
    <div class="share" title={interval ? `${amount}; 95% interval ${interval}` : amount}>
      <span>{formatShare(value)}</span>
      <div class="track">
        <div class="bar" style={{ background: color, width: percent(Math.abs(value) / most) }} />
        {low !== null && high !== null && (
          <div
            class="whisker"
            style={{ left: percent(low / most), right: percent(1 - high / most) }}
          />
        )}
      </div>
    </div>
  );
}

/** What a full bar should stand for, so that the largest whisker just fits. */
export function largestShare(shares: readonly Estimate[]): number {
  return shares.reduce((most, { value, high }) => Math.max(most, high ?? Math.abs(value)), 1e-12);
}
