import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Icon, IconButton, type IconName } from "./Icon";
import { moveFocus } from "./keys";

export type Options = readonly (readonly [value: string, text: string])[];

interface SelectProps {
  label: string;
  value: string;
  options: Options;
  hint?: string;
  onChange: (value: string) => void;
}

export function Select({ label, value, options, hint, onChange }: SelectProps) {
  const known = options.some(([each]) => each === value);
  return (
    <label class="field select" title={hint ?? options.find(([each]) => each === value)?.[1]}>
      <span>{label}</span>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {!known && <option value={value}>{value}</option>}
        {options.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
      <Icon name="down" />
    </label>
  );
}

interface ToggleProps {
  on: boolean;
  hint?: string;
  class?: string;
  onChange: (on: boolean) => void;
  children: ComponentChildren;
}

export function Toggle({ on, hint, class: extra, onChange, children }: ToggleProps) {
  return (
    <button class={extra} aria-pressed={on} title={hint} onClick={() => onChange(!on)}>
      {children}
    </button>
  );
}

export function Chip(props: { label: string; onRemove: () => void; children: ComponentChildren }) {
  return (
    <span class="chip">
      <b>{props.label}</b>
      <span class="clip" title={typeof props.children === "string" ? props.children : undefined}>
        {props.children}
      </span>
      <IconButton name="close" label={`Clear: ${props.label}`} onClick={props.onRemove} />
    </span>
  );
}

interface MenuProps {
  label: string;
  icon: IconName;
  text?: string;
  class?: string;
  children: (close: () => void) => ComponentChildren;
}

/** A button that opens a panel, until Escape, or a click or the focus goes elsewhere. */
export function Menu({ label, icon, text = label, class: extra, children }: MenuProps) {
  const [open, setOpen] = useState(false);
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const closeIfOutside = ({ target }: Event) => {
      if (!box.current?.contains(target as Node)) setOpen(false);
    };
    const listening = new AbortController();
    for (const type of ["pointerdown", "focusin"])
      addEventListener(type, closeIfOutside, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  const close = () => {
    setOpen(false);
    box.current?.querySelector("button")?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (open) moveFocus(event, "button");
    if (event.key !== "Escape" || !open) return;
    event.stopPropagation();
    close();
  };
  return (
    <div class="menu" ref={box} onKeyDown={onKeyDown}>
      <button class={extra} aria-label={label} aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={icon} />
        <span class="clip">{text}</span>
        <Icon name="down" />
      </button>
      {open && <div class="popup">{children(close)}</div>}
    </div>
  );
}

export function Swatch({ color }: { color: string }) {
  return <i class="swatch" style={{ background: color }} />;
}

export function Legend({
  entries,
}: {
  entries: readonly (readonly [text: string, color: string])[];
}) {
  return (
    <ul class="legend">
      {entries.map(([text, color]) => (
        <li key={text}>
          <Swatch color={color} />
          {text}
        </li>
      ))}
    </ul>
  );
}
