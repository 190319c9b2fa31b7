// Marking a text on which a detector was wrong.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/translate.js";
import { dialog } from "./dialog.js";
import { field, select, toast } from "./widgets.js";

export const FAULTS = {
  "pii miss": t("Missed a sensitive value"),
  "pii false_alarm": t("Redacted something harmless"),
  "injection miss": t("Missed an injection"),
  "injection false_alarm": t("Flagged a harmless text"),
};

export async function askForMark({ agent, session }, excerpt) {
  const { pii_types: types } = await get("api/policy");
  const value = h("input", { name: "value" });
  const missed = h(
    "div.row",
    field(t("The value that was missed"), value),
    field(
      t("Its type"),
      select(
        { name: "type" },
        types.map((type) => [type, type]),
        "PERSON",
      ),
    ),
  );
  const text = h("textarea.code", { name: "text", rows: 8, required: true });
  text.value = excerpt.text;
  text.addEventListener(
    "select",
    () => (value.value = text.value.slice(text.selectionStart, text.selectionEnd).trim()),
  );

  dialog({
    title: t("Mark a detector's mistake"),
    content: [
      field(
        t("What went wrong"),
        select(
          { name: "kind", onchange: ({ target }) => (missed.hidden = target.value !== "pii miss") },
          Object.entries(FAULTS),
        ),
      ),
      field(
        t("Text"),
        text,
        t(
          "It is shown as recorded. For a false alarm, put the original words in place of what was redacted or cut.",
        ),
      ),
      missed,
    ],
    confirm: t("Save the mark"),
    async submit(form) {
      const [detector, fault] = form.kind.split(" ");
      const values = missed.hidden || !form.value ? [] : [{ value: form.value, type: form.type }];
      const channel = excerpt.channel === "user" ? "user" : "tool_result";
      await send("api/marks", {
        agent,
        session,
        detector,
        fault,
        channel,
        text: text.value,
        values,
      });
      toast(t("Marked"));
    },
  });
}
