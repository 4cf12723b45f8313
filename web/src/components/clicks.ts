/**
 * A first click may move the page, as when details open. The second of a double click then lands
 * on something that the user never chose, so it is dropped.
 */
export function dropStrayClicks(): void {
  let first: EventTarget | null = null;
  const judge = (event: MouseEvent) => {
    // Quick taps on neighbours count up too, and each of them is meant.
    const isTap = event instanceof PointerEvent && event.pointerType === "touch";
    if (event.detail <= 1 || isTap) first = event.target;
    else if (event.target !== first) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", judge, { capture: true });
}
