import { useEffect, useRef, useState } from "preact/hooks";
import { openFile, toError } from "../api/client";
import { Icon } from "../components/Icon";
import { useLatest } from "../components/keys";
import { sentence } from "../components/Panel";
import { navigate } from "../state/location";
import { Toast } from "./Toast";

/** A browser hands over a folder as a file that cannot be read. */
function folderIn({ items }: DataTransfer): string | undefined {
  return [...items].map((item) => item.webkitGetAsEntry()).find((entry) => entry?.isDirectory)
    ?.name;
}

/** Whether files are being dragged over the window. */
function useFileDrop(onDrop: (files: File[], folder?: string) => void): boolean {
  const [over, setOver] = useState(false);
  const latest = useLatest(onDrop);
  useEffect(() => {
    const follow = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop")
        latest.current([...event.dataTransfer.files], folderIn(event.dataTransfer));
    };
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(type, follow, { signal: listening.signal });
    }
    return () => listening.abort();
  }, [latest]);
  return over;
}

/** Opens a chosen or dropped file. Two are compared, and so is one while `comparing`. */
export function FileOpener({ comparing }: { comparing: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  const [status, setStatus] = useState<{ text: string; failed?: boolean } | null>(null);
  const open = async (files: File[], folder?: string) => {
    if (folder !== undefined)
      throw new Error(
        `cannot open ${folder}: it is a folder. Drop a profile from it, or if it is a store, run 'pilotlight view ${folder}'`,
      );
    if (files.length > 2)
      throw new Error(
        "open one file, or two to compare them; 'pilotlight diff A B --vs C D' compares several a side",
      );
    setStatus({ text: `Opening ${files.map((file) => file.name).join(" and ")}…` });
    const olderFirst = files.sort((left, right) => left.lastModified - right.lastModified);
    const opened = await Promise.all(olderFirst.map(openFile));
    const [first = "", second] = opened.map(({ file }) => file);
    if (second !== undefined) navigate({ view: "compare", file: second, base_file: first });
    else if (comparing) navigate({ base_file: first, base_where: "", base_selection: "" });
    else navigate({ view: "", file: first });
    const warnings = opened.flatMap((each) => each.warnings).map(sentence);
    setStatus(warnings.length > 0 ? { text: warnings.join(" ") } : null);
  };
  const tryToOpen = (files: File[], folder?: string) => {
    if (files.length === 0) return;
    open(files, folder).catch((thrown: unknown) =>
      setStatus({ text: toError(thrown).message, failed: true }),
    );
  };
  const over = useFileDrop(tryToOpen);
  return (
    <>
      <button
        class="quiet collapsing"
        aria-label="Open file"
        onClick={() => input.current?.click()}
      >
        <Icon name="file" />
        <span>Open file</span>
      </button>
      <input
        ref={input}
        id="file-input"
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          tryToOpen([...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
      {over && (
        <div class="drop">
          {comparing
            ? "Drop a profile to use it as the base"
            : "Drop a profile to open it, or two to compare them"}
        </div>
      )}
      {status && <Toast {...status} onClose={() => setStatus(null)} />}
    </>
  );
}
