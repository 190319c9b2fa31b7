// The queue beside the chosen hold.

import { watch, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago, timeLeft } from "../lib/format.js";
import { shortcuts } from "../lib/keys.js";
import { go, link } from "../lib/route.js";
import { t } from "../lib/translate.js";
import { decideSeveral } from "../parts/decide.js";
import { holdBadge, holdPane, holdTitle } from "../parts/hold.js";
import { icon } from "../parts/icons.js";
import { riskBadge } from "../parts/labels.js";
import { command, empty, failure, tabs } from "../parts/widgets.js";

const GROUPS = [
  ["unknown", t("Outcome unknown")],
  ["pending", t("Waiting for a decision")],
  ["approved", t("Approved, not collected")],
];
const KIND_ICONS = { call: "tool", definition: "change", escalation: "person", reply: "message" };
const wide = matchMedia("(width >= 860px)");

export function approvalsPage({ me, route, signal }) {
  const { decided } = route.query;
  const address = (id) => link("approvals", id, { decided });
  const ticked = new Set();
  const list = h("div.queue-list");
  const bulk = h("div.bulk.row");
  const pane = h("div.pane");
  const views = tabs([
    [t("Open"), link("approvals"), !decided],
    [t("Decided"), link("approvals", "", { decided: "true" }), decided],
  ]);
  const element = h(
    "div.approvals",
    h("section.queue", h("header.row.spread", h("h1", t("Approvals")), views), list, bulk),
    pane,
  );
  let queue;
  let chosen;
  let paneLife;

  const tickable = (hold) =>
    hold.status === "pending" &&
    hold.kind !== "escalation" &&
    !hold.redacted &&
    !hold.approvals.some(({ approver }) => approver === me.name);

  function choose(id) {
    chosen = id;
    paneLife?.abort();
    paneLife = new AbortController();
    element.classList.toggle("reading", Boolean(id));
    const nothing = empty(
      "inbox",
      t("Nothing selected"),
      t("Held calls appear here with all that you need to judge them."),
    );
    fill(
      pane,
      id ? holdPane(id, address(""), AbortSignal.any([signal, paneLife.signal])) : nothing,
    );
    draw();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    scrollTo(0, 0);
  }

  function draw() {
    if (!queue) return;
    const { holds, more } = queue;
    if (!chosen && holds.length && wide.matches) {
      history.replaceState(null, "", address(holds[0].id));
      return choose(holds[0].id);
    }
    const stillOpen = new Set(holds.filter(tickable).map((hold) => hold.id));
    for (const id of ticked) if (!stillOpen.has(id)) ticked.delete(id);
    const groups = decided
      ? [[null, holds]]
      : GROUPS.map(([status, title]) => [title, holds.filter((hold) => hold.status === status)]);
    fill(
      list,
      groups.map(
        ([title, members]) =>
          members.length > 0 && [
            title && h("h2", title, h("span", members.length)),
            h("ul", members.map(item)),
          ],
      ),
      more &&
        !decided &&
        h("p.muted.more", t("More are waiting. They appear as these are decided.")),
      holds.length === 0 && emptyQueue(decided),
    );
    fill(bulk, ticked.size > 0 && bulkControls([...ticked]));
  }

  function item(hold) {
    const onchange = () => tick(hold);
    const attributes = {
      type: "checkbox",
      checked: ticked.has(hold.id),
      "aria-label": t("Select"),
      "data-key": `tick ${hold.id}`,
      onchange,
    };
    return h(
      "li",
      { "aria-current": hold.id === chosen && "true" },
      h("label", tickable(hold) ? h("input", attributes) : icon(KIND_ICONS[hold.kind])),
      h("a", { href: address(hold.id), "data-key": hold.id }, summary(hold, decided)),
    );
  }

  function tick(hold) {
    if (!hold || !tickable(hold)) return;
    if (!ticked.delete(hold.id)) ticked.add(hold.id);
    draw();
  }

  function step(by) {
    const next = queue?.holds[queue.holds.findIndex((hold) => hold.id === chosen) + by];
    if (next) go(address(next.id));
  }

  function follow(next) {
    if (next.query.decided !== decided) return false;
    choose(next.id);
    return true;
  }

  watch(withQuery("api/queue", { decided }), {
    signal,
    draw(latest) {
      queue = latest;
      draw();
    },
    failed: (error) => fill(list, failure(error)),
  });
  shortcuts(signal, {
    j: () => step(1),
    k: () => step(-1),
    x: () => tick(queue?.holds.find((hold) => hold.id === chosen)),
  });
  choose(route.id);
  return { element, follow };
}

function summary(hold, decided) {
  const signatures = `${hold.approvals.length}/${hold.approvals_needed}`;
  const waiting = hold.status === "pending";
  return [
    h(
      "div.line",
      h("strong", holdTitle(hold)),
      waiting ? timeLeft(hold.expires) : ago(hold.changed),
    ),
    h("p.preview", hold.preview),
    h(
      "div.row",
      hold.agent && h("small.muted", hold.agent),
      hold.risk === "critical" && riskBadge(hold.risk),
      waiting &&
        hold.approvals_needed > 1 &&
        h("small.muted", t("{signatures} signed", { signatures })),
      hold.claimed_by && h("small.muted", t("Claimed by {name}", { name: hold.claimed_by })),
      decided && holdBadge(hold),
    ),
  ];
}

function emptyQueue(decided) {
  return decided
    ? empty(
        "clock",
        t("No decisions yet"),
        t("Approved, denied and expired holds are listed here."),
      )
    : empty("check", t("Nothing is waiting"), t("New holds appear here by themselves."));
}

function bulkControls(ids) {
  return [
    h("strong", t("{n} selected", { n: ids.length })),
    command(t("Deny…"), () => decideSeveral(ids, "deny"), { tone: "danger" }),
    command(t("Approve…"), () => decideSeveral(ids, "approve"), { tone: "primary" }),
  ];
}
