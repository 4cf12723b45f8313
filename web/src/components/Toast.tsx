import { IconButton } from "./Icon";
import { Failure } from "./Panel";

export function Toast(props: { text: string; failed?: boolean; onClose: () => void }) {
  return (
    <div class="toast">
      {props.failed ? <Failure message={props.text} /> : <span role="status">{props.text}</span>}
      <IconButton name="close" label="Dismiss" onClick={props.onClose} />
    </div>
  );
}
