// Line icons on a grid of 24.

import { svg } from "../lib/dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  steps:
    "M5 4.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM5 16.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM5 7.5v9M10 6h11M10 12h7M10 18h11",
  chart: "M4 4v16h17M9 16v-4M14 16V7M19 16v-6",
  shield: "M12 3l8 3v6c0 4.5-3.2 7.6-8 9-4.8-1.4-8-4.5-8-9V6zM9 12l2.2 2.2L15 10",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6L6 18",
  clock: `${RING}M12 7.5V12l3 2`,
  question: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.6 2.3c-.8.4-1.1.9-1.1 1.7M12 16.8v.2`,
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.2",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20.5c1-3.5 3.8-5 7.5-5s6.5 1.5 7.5 5",
  model: "M11 4l2 5.5 5.5 2-5.5 2-2 5.5-2-5.5-5.5-2 5.5-2zM19 3v3M17.5 4.5h3",
  tool: "M4 5h16v14H4zM8 10l2.5 2L8 14M13 14.5h3",
  message: "M4 5h16v11H10l-4 4v-4H4z",
  change: "M12 4v8M8 8h8M8 18h8",
  flag: "M5 21V4h13l-2.5 4.5L18 13H5",
  dice: "M4 4h16v16H4zM8.5 8.5v.1M15.5 8.5v.1M12 12v.1M8.5 15.5v.1M15.5 15.5v.1",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  back: "M14.5 6l-6 6 6 6",
  pause: "M9 6v12M15 6v12",
  play: "M8 5.5v13l10-6.5z",
  undo: "M8 5L4 9l4 4M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  language: `${RING}M3 12h18M12 3c-4.5 5-4.5 13 0 18 4.5-5 4.5-13 0-18z`,
  keyboard: "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9.5",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4.5 4.5",
};

export function icon(name) {
  return svg(
    "svg.icon",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
}
