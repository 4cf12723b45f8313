// The files of one side of a comparison, each a run of the same program.

import { useApi } from "../api/request";
import type { Params } from "../api/types";
import { FileButton, useFileOpening } from "../components/files";
import { IconButton } from "../components/Icon";
import { Trust } from "./Trust";

export interface Runs {
  files: string[];
  paramsOf: (file: string) => Params;
  onChange: (files: string[]) => void;
}

export function AddRuns({ files, onChange }: Runs) {
  const [toast, open] = useFileOpening();
  const add = (chosen: File[]) =>
    open(async (upload) => onChange([...files, ...(await upload(chosen))]));
  return (
    <>
      <FileButton
        label="Add runs"
        hint="More runs of this side tell a change from noise"
        onChoose={add}
      />
      {toast}
    </>
  );
}

function Run({ params, onRemove }: { params: Params; onRemove: () => void }) {
  const { data, error } = useApi("catalog", { file: params.file ?? "" });
  const name = error ? "a file that is no longer open" : (data?.title ?? "");
  return (
    <li>
      <code class="clip" title={name}>
        {name}
      </code>
      <Trust params={params} />
      <IconButton name="close" label={`Remove ${name}`} onClick={onRemove} />
    </li>
  );
}

export function RunList({ files, paramsOf, onChange }: Runs) {
  return (
    <ul class="runs">
      {files.map((file) => (
        <Run
          key={file}
          params={paramsOf(file)}
          onRemove={() => onChange(files.filter((each) => each !== file))}
        />
      ))}
    </ul>
  );
}
