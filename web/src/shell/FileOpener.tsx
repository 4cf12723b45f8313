import { useEffect, useState } from "preact/hooks";
import { FileButton, type Upload, useFileOpening } from "../components/files";
import { useLatest } from "../components/keys";
import { navigate } from "../state/location";
import { splitSides } from "../views/sides";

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

/** Files that make two sides are compared. Others are the base while `comparing`. */
async function show(files: File[], comparing: boolean, upload: Upload): Promise<void> {
  const olderFirst = files.sort((left, right) => left.lastModified - right.lastModified);
  const sides = splitSides(olderFirst);
  if (sides) {
    const ids = await upload(sides.flat());
    const [base_file = "", ...base_extra_file] = ids.slice(0, sides[0].length);
    const [file = "", ...extra_file] = ids.slice(sides[0].length);
    navigate({ view: "compare", file, extra_file, base_file, base_extra_file });
  } else if (comparing) {
    const [base_file = "", ...base_extra_file] = await upload(olderFirst);
    navigate({ base_file, base_extra_file, base_where: "", base_selection: "" });
  } else if (files.length === 1) {
    const [file = ""] = await upload(files);
    navigate({ view: "", file });
  } else {
    throw new Error(
      "the names of these files do not tell two sides apart, as main-1, main-2 and branch-1 do. Open one file of each side, then use 'Add runs'",
    );
  }
}

export function FileOpener({ comparing }: { comparing: boolean }) {
  const [toast, open] = useFileOpening();
  const tryToOpen = (files: File[], folder?: string) =>
    open(async (upload) => {
      if (folder !== undefined)
        throw new Error(
          `cannot open ${folder}: it is a folder. Drop a profile from it, or if it is a store, run 'pilotlight view ${folder}'`,
        );
      if (files.length > 0) await show(files, comparing, upload);
    });
  const over = useFileDrop(tryToOpen);
  return (
    <>
      <FileButton label="Open file" id="file-input" onChoose={tryToOpen} />
      {over && (
        <div class="drop">
          {comparing
            ? "Drop a profile to use it as the base"
            : "Drop a profile to open it, or several to compare them"}
        </div>
      )}
      {toast}
    </>
  );
}
