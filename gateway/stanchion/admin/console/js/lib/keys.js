// Keyboard shortcuts. They stay out of the way of typing and of open dialogs.

const TYPING = "input:not([type=checkbox]), textarea, select";

export function shortcuts(signal, handlers) {
  document.addEventListener(
    "keydown",
    (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (document.querySelector("dialog[open]")) return;
      if (event.target.matches(TYPING)) {
        if (event.key === "Escape") event.target.blur();
      } else if (Object.hasOwn(handlers, event.key)) {
        event.preventDefault();
        handlers[event.key]();
      }
    },
    { signal },
  );
}
