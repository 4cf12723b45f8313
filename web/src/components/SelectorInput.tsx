import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { complete, type Completion, type Labels, parseSelector } from "../lib/selector";
import { Icon } from "./Icon";

interface Props {
  label: string;
  value: string;
  labels: Labels;
  onApply: (selector: string) => void;
}

/** What is being typed. Until it is applied, the page keeps to the old selector. */
interface Draft {
  text: string;
  caret: number;
  active: number;
}

export function SelectorInput({ label, value, labels, onApply }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const listId = useId();
  const [draft, setDraft] = useState<Draft | null>(null);
  const [chosenCaret, setChosenCaret] = useState<{ at: number } | null>(null);
  const options = draft ? complete(draft.text, draft.caret, labels) : [];
  useLayoutEffect(() => {
    if (chosenCaret) input.current?.setSelectionRange(chosenCaret.at, chosenCaret.at);
  }, [chosenCaret]);

  const edit = ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
    setDraft({ text: currentTarget.value, caret: currentTarget.selectionStart ?? 0, active: -1 });
  const apply = (text: string) => {
    setDraft(null);
    if (text.trim() !== value) onApply(text.trim());
  };
  const choose = ({ text, caret, final }: Completion) => {
    if (final) apply(text);
    else setDraft({ text, caret, active: -1 });
    setChosenCaret({ at: caret });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const option = options[draft?.active ?? -1];
    if (event.key === "Escape") setDraft(null);
    else if (event.key === "Enter" && option) choose(option);
    else if (event.key === "Enter") apply(draft?.text ?? value);
    else if (step) {
      const active = Math.min(Math.max((draft?.active ?? -1) + step, 0), options.length - 1);
      setDraft({ text: value, caret: input.current?.selectionStart ?? 0, ...draft, active });
    } else return;
    event.preventDefault();
  };

  return (
    <div class="field selector">
      <Icon name="filter" />
      <input
        ref={input}
        role="combobox"
        aria-label={label}
        aria-expanded={options.length > 0}
        aria-controls={listId}
        aria-activedescendant={draft && draft.active >= 0 ? `${listId}-${draft.active}` : undefined}
        placeholder='Filter by label, such as {host=~"web.*"}'
        spellcheck={false}
        autocomplete="off"
        value={draft?.text ?? value}
        onInput={edit}
        onClick={edit}
        onKeyDown={onKeyDown}
        onBlur={() => apply(draft && parseSelector(draft.text) ? draft.text : value)}
      />
      <ul class="popup" role="listbox" id={listId} hidden={options.length === 0}>
        {options.map((option, at) => (
          <li
            key={option.label}
            id={`${listId}-${at}`}
            class="item clip"
            role="option"
            aria-selected={at === draft?.active}
            ref={(item) => {
              if (at === draft?.active) item?.scrollIntoView({ block: "nearest" });
            }}
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => choose(option)}
          >
            {option.label}
          </li>
        ))}
      </ul>
    </div>
  );
}
