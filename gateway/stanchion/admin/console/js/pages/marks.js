// The marks that people have made, and their export.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { highlighted } from "../parts/arguments.js";
import { icon } from "../parts/icons.js";
import { FAULTS } from "../parts/mark.js";
import { badge, command, empty, live, pageHeader } from "../parts/widgets.js";
import { sessionTabs } from "./sessions.js";

const EXPORTS = { pii: t("Export PII marks"), injection: t("Export injection marks") };

export function marksPage({ me, signal }) {
  return h(
    "div.page.stack",
    pageHeader(
      t("Marks"),
      t("Where the detectors were wrong. Export them and run “stanchion eval” on the file."),
      sessionTabs(me, "marks"),
    ),
    live("api/marks", { signal, seconds: 10 }, ({ marks }) =>
      marks.length > 0
        ? [exports(), marks.map(markCard)]
        : h(
            "div.card",
            empty(
              "flag",
              t("No marks yet"),
              t("Open a session and mark a text on which a detector was wrong."),
            ),
          ),
    ),
  );
}

function exports() {
  const button = ([detector, label]) =>
    h(
      "a.button",
      { href: `api/marks/export/${detector}`, download: true },
      icon("download"),
      label,
    );
  return h("div.row", Object.entries(EXPORTS).map(button));
}

function markCard(mark) {
  const missed = mark.fault === "miss" && mark.values[0];
  const remove = () => send(`api/marks/${mark.id}`, {}, { method: "DELETE" });
  return h(
    "section.card.stack.mark",
    h(
      "div.row.spread",
      h(
        "div.row",
        badge(FAULTS[`${mark.detector} ${mark.fault}`], mark.fault === "miss" ? "bad" : "warn"),
        missed && h("code", missed.type),
        h("small.muted", mark.actor, " · ", ago(mark.time)),
      ),
      h(
        "div.row",
        h(
          "a",
          { href: link("sessions", mark.session, { agent: mark.agent }) },
          t("Open the session"),
        ),
        command(t("Remove"), remove, { tone: "small" }),
      ),
    ),
    h("blockquote.passage", missed ? highlighted(mark.text, missed.value) : mark.text),
  );
}
