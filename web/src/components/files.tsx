// Choosing files, and handing them to the server.

import { useRef, useState } from "preact/hooks";
import { openFile, toError } from "../api/client";
import { Icon } from "./Icon";
import { sentence } from "./Panel";
import { Toast } from "./Toast";

/** Gives the ids of the files, in their order. */
export type Upload = (files: readonly File[]) => Promise<string[]>;

/** Runs a job that uploads files, with a toast for its progress, its warnings or its failure. */
export function useFileOpening() {
  const [status, setStatus] = useState<{ text: string; failed?: boolean } | null>(null);
  const upload: Upload = async (files) => {
    setStatus({ text: `Opening ${files.map(({ name }) => name).join(", ")}…` });
    // One by one, since a server takes only a few requests at once.
    const opened = [];
    for (const file of files) opened.push(await openFile(file));
    const warnings = opened.flatMap((each) => each.warnings).map(sentence);
    setStatus(warnings.length > 0 ? { text: warnings.join(" ") } : null);
    return opened.map(({ file }) => file);
  };
  const open = (job: (upload: Upload) => Promise<void>) => {
    job(upload).catch((thrown: unknown) =>
      setStatus({ text: toError(thrown).message, failed: true }),
    );
  };
  return [status && <Toast {...status} onClose={() => setStatus(null)} />, open] as const;
}

interface Props {
  label: string;
  hint?: string;
  id?: string;
  onChoose: (files: File[]) => void;
}

export function FileButton({ label, hint, id, onChoose }: Props) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button
        class="quiet collapsing"
        aria-label={label}
        title={hint}
        onClick={() => input.current?.click()}
      >
        <Icon name="file" />
        <span>{label}</span>
      </button>
      <input
        ref={input}
        id={id}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          const files = [...(currentTarget.files ?? [])];
          if (files.length > 0) onChoose(files);
          currentTarget.value = "";
        }}
      />
    </>
  );
}
