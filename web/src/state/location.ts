import { useEffect, useState } from "preact/hooks";
import { applyChange, type Change, formatState, parseState, type State } from "./url";

const current = () => parseState(location.hash);

export function linkTo(change: Change): string {
  return formatState(applyChange(current(), change));
}

/** Makes a step that Back undoes. */
export function navigate(change: Change): void {
  location.hash = linkTo(change);
}

/** Changes the present step, as for each letter typed. */
export function amend(change: Change): void {
  history.replaceState(null, "", linkTo(change));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useUrlState(): State {
  const [state, setState] = useState(current);
  useEffect(() => {
    const follow = () => setState(current());
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return state;
}
