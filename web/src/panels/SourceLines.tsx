import { useLayoutEffect, useRef } from "preact/hooks";
import { useApi } from "../api/request";
import type { Annotation, Params, SourceLine } from "../api/types";
import { Empty, Loaded, Notes } from "../components/Panel";
import { splitName } from "../flame/names";
import { baseName, formatShare, formatValue } from "../lib/format";
import { mix } from "../lib/palette";
import { usePalette } from "../state/theme";

const place = ({ file, line }: { file: string; line: number }) => `${baseName(file)}:${line}`;

function Line({
  line,
  most,
  annotation,
}: {
  line: SourceLine;
  most: number;
  annotation: Annotation;
}) {
  const palette = usePalette();
  const share = (value: number) => (value === 0 ? "" : formatShare(value / annotation.profile));
  const used = line.total > 0;
  const [inlined] = line.inlined;
  return (
    <tr
      class={used && line.total === most ? "hottest" : undefined}
      title={used ? formatValue(line.total, annotation.unit) : undefined}
      style={{
        background: used
          ? mix(palette.surface, palette.more, 0.04 + (0.26 * line.total) / most)
          : "",
      }}
    >
      <td class="number">{share(line.self)}</td>
      <td class="number">{share(line.total)}</td>
      <td class="number muted">{line.line}</td>
      <td class="text">
        {line.text ?? place(line)}
        {inlined && (
          <small>{`  inlines ${splitName(inlined.function).own}, ${place(inlined)}`}</small>
        )}
      </td>
    </tr>
  );
}

function Listing({ annotation }: { annotation: Annotation }) {
  const { lines, notes } = annotation;
  const box = useRef<HTMLDivElement>(null);
  const most = lines.reduce((largest, line) => Math.max(largest, line.total), 0);
  const hottest = lines.findIndex((line) => line.total === most);
  useLayoutEffect(() => {
    const row = box.current?.querySelector<HTMLElement>(".hottest");
    if (box.current && row) box.current.scrollTop = row.offsetTop - box.current.clientHeight / 2;
  }, [hottest]);
  return (
    <div class="scroll" ref={box}>
      <table class="source">
        <thead>
          <tr>
            <th class="number" title="Of the whole profile, on the line itself">
              Self
            </th>
            <th class="number" title="With what the line calls">
              Total
            </th>
            <th class="number">Line</th>
            <th>Source</th>
          </tr>
        </thead>
        <tbody>
          {lines.flatMap((line, at) => [
            line.file !== lines[at - 1]?.file && (
              <tr key={line.file} class="file">
                <td colSpan={4} class="clip">
                  {line.file}
                </td>
              </tr>
            ),
            <Line key={at} line={line} most={most} annotation={annotation} />,
          ])}
        </tbody>
      </table>
      <Notes notes={notes} />
    </div>
  );
}

function NoLines({ notes }: { notes: string[] }) {
  return (
    <Empty title="No source lines">
      <Notes notes={notes} />
    </Empty>
  );
}

export function SourceLines({ params, name }: { params: Params; name: string }) {
  const request = useApi("annotate", { ...params, function: name });
  return (
    <section aria-label="Source lines" class="lines">
      {request.error?.status === 404 ? (
        <NoLines notes={["the function has no samples in this selection"]} />
      ) : (
        <Loaded request={request}>
          {(answer) =>
            answer.lines.length > 0 ? (
              <Listing annotation={answer} />
            ) : (
              <NoLines notes={answer.notes} />
            )
          }
        </Loaded>
      )}
    </section>
  );
}
