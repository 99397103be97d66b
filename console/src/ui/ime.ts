/**
 * A key that confirms or cancels a conversion is the input method's alone: it must not send a message,
 * submit a form or close a dialog. Caught at the window, so that no field can forget it.
 */
export function leaveKeysToTheIme(): void {
  window.addEventListener(
    "keydown",
    (event) => {
      // Safari ends the composition before it reports the key, and only the 229 gives it away.
      if (!event.isComposing && event.keyCode !== 229) return;
      event.stopPropagation();
      if (event.key === "Enter") event.preventDefault();
    },
    { capture: true },
  );
}
