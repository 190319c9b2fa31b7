// Charts over time, drawn as SVG. Axis labels are HTML, so that they keep their size at any width.

import { fill, h, svg } from "../lib/dom.js";
import { day, hourAndMinute } from "../lib/format.js";

const HEIGHT = 100;
const TIME_LABELS = 4;

/**
 * `points` each have a `time`; each of `series` is `{label, tone, value(point)}`, where null is
 * a gap. Bars are stacked. `format` writes a value; `top` fixes the end of the scale.
 */
export function chart({ title, points, series, format, lines = false, top }) {
  const values = points.map((point) => series.map(({ value }) => value(point)));
  const heights = values.map((row) =>
    lines ? Math.max(...row) : row.reduce((sum, value) => sum + value, 0),
  );
  const ceiling = top ?? roundedUp(Math.max(...heights));
  const y = (value) => HEIGHT * (1 - Math.min(value / ceiling, 1));
  const span = points.at(-1).time - points[0].time;
  const tip = h("div.tip", { hidden: true });
  const cursor = svg("rect.cursor", { width: 0, height: HEIGHT });
  let at = points.length - 1;

  function point(index) {
    at = Math.max(0, Math.min(points.length - 1, index));
    const rows = series.map((one, i) =>
      h("div.row.spread", key(one), h("strong", format(values[at][i]))),
    );
    fill(tip, h("small.muted", `${day(points[at].time)} ${hourAndMinute(points[at].time)}`), rows);
    tip.hidden = false;
    tip.classList.toggle("left", at > points.length / 2);
    cursor.setAttribute("x", at);
    cursor.setAttribute("width", 1);
  }

  function leave() {
    tip.hidden = true;
    cursor.setAttribute("width", 0);
  }

  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 ${points.length} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      tabindex: 0,
      "aria-label": title,
      "data-key": title,
      onpointermove(event) {
        const box = drawing.getBoundingClientRect();
        point(Math.floor(((event.clientX - box.left) / box.width) * points.length));
      },
      onkeydown: ({ key }) => key.startsWith("Arrow") && point(at + (key === "ArrowLeft" ? -1 : 1)),
      onpointerleave: leave,
      onblur: leave,
    },
    [0, HEIGHT / 2, HEIGHT].map((level) => svg("path.grid", { d: `M0 ${level}H${points.length}` })),
    cursor,
    series.map(({ tone }, i) =>
      lines
        ? svg("path.trend", { class: tone, d: line(values, i, y) })
        : svg("path.bars", { class: tone, d: bars(values, i, y) }),
    ),
  );
  const times = Array.from(
    { length: TIME_LABELS + 1 },
    (_, i) => points[Math.round((i * (points.length - 1)) / TIME_LABELS)].time,
  );
  return h(
    "figure.card.chart",
    h(
      "figcaption.row.spread",
      h("h2", title),
      series.length > 1 && h("div.row.legend", series.map(key)),
    ),
    h(
      "div.scale",
      [ceiling, ceiling / 2, 0].map((level) => h("span", format(level))),
    ),
    h("div.plot", drawing, tip),
    h(
      "div.times",
      times.map((time) => h("span", span > 2 * 86400 ? day(time) : hourAndMinute(time))),
    ),
  );
}

/** How much of a cap is used. */
export function meter(used, cap, label) {
  const share = cap > 0 ? Math.min(used / cap, 1) : 1;
  const tone = share >= 1 ? "bad" : share >= 0.8 ? "warn" : "info";
  return svg(
    "svg.meter",
    { class: tone, role: "img", "aria-label": label },
    svg("rect", { width: `${share * 100}%`, height: "100%" }),
  );
}

function key({ label, tone }) {
  return h("span.key", { class: tone }, label);
}

function bars(values, series, y) {
  const bar = (row, x) => {
    const below = row.slice(0, series).reduce((sum, value) => sum + value, 0);
    return row[series] > 0
      ? `M${x + 0.14} ${y(below)}V${y(below + row[series])}h.72V${y(below)}z`
      : "";
  };
  return values.map(bar).join("");
}

/** A value between two gaps still shows, as a dot. */
function line(values, series, y) {
  const step = (row, x) => {
    if (row[series] === null) return "";
    const joined = x > 0 && values[x - 1][series] !== null;
    return `${joined ? "L" : "M"}${x + 0.5} ${y(row[series])}h0`;
  };
  return values.map(step).join("");
}

/** The next number that is round, and whose half is round too. */
function roundedUp(value) {
  if (!(value > 0)) return 2;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [2, 4, 6, 8, 10].find((step) => step * unit >= value);
}
