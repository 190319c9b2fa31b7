// A modal form. It closes when `submit` succeeds, and shows why when it does not.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/translate.js";
import { notice } from "./widgets.js";

export function dialog({ title, content, confirm, tone = "primary", submit }) {
  const problem = h("div", { role: "alert" });
  const confirmButton = confirm && h("button.button", { class: tone }, confirm);
  const cancel = h(
    "button.button",
    { type: "button", onclick: () => element.close() },
    confirm ? t("Cancel") : t("Close"),
  );

  async function onsubmit(event) {
    event.preventDefault();
    confirmButton.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      element.close();
    } catch (error) {
      fill(problem, notice("bad", error.message));
    } finally {
      confirmButton.disabled = false;
    }
  }

  const form = h(
    "form",
    { onsubmit },
    h("h2", title),
    h("div.stack", content, problem),
    h("footer.row", cancel, confirmButton),
  );
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, form);
  document.body.append(element);
  element.showModal();
}
