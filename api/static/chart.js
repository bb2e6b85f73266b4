// An SVG chart of lines, bars or stacked shares, which the pointer or the arrow keys can read.

import { fill, h, svg } from "./dom.js";
import { brief, count, percent, value } from "./format.js";
import { card } from "./parts.js";
import { SHARES, valueScale, wholeTicks } from "./scales.js";

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [168, 14, 146, 46, 12];
const COLOURS = 6;
const SHAPES = { line, bars, shares };

/**
 * `show` takes `kind`, ascending integer `xs`, `series` (each a `name`, one of `values` for each x, and maybe a
 * `note`), `marks` (for each kind, its xs), and the functions `tick` and `describe`, which name an x.
 */
export function chart(title, tools) {
  const [legend, readout] = [h("ul", { class: "legend" }), h("p", { class: "readout" })];
  const plot = h("div", {
    class: "plot",
    tabindex: 0,
    role: "group",
    "aria-label": `${title}: arrow keys read values`,
  });
  const cursor = svg("line", { class: "cursor", y1: TOP, y2: BOTTOM });
  let data,
    frame,
    picked = null;

  function draw() {
    if (!data || !plot.clientWidth) return;
    frame = frameOf(data, plot.clientWidth);
    const shapes = SHAPES[data.kind](data, frame);
    plot.replaceChildren(
      svg(
        "svg",
        { height: HEIGHT, "aria-hidden": "true" },
        axes(data, frame),
        shapes,
        marks(data, frame),
        cursor,
      ),
    );
    fill(legend, legendItems(data, frame));
    pick(picked);
  }

  function pick(index) {
    if (!frame) return;
    picked = index === null ? null : Math.min(Math.max(index, 0), data.xs.length - 1);
    cursor.setAttribute("visibility", picked === null ? "hidden" : "visible");
    const at = picked ?? data.xs.length - 1;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, frame.x(data.xs[at]));
    fill(readout, picked === null && data.kind !== "line" ? "" : readoutAt(data, at));
  }

  plot.addEventListener("pointermove", ({ clientX }) => {
    if (!frame) return;
    const pointer = clientX - plot.getBoundingClientRect().left;
    const distances = data.xs.map((x) => Math.abs(frame.x(x) - pointer));
    pick(distances.indexOf(Math.min(...distances)));
  });
  plot.addEventListener("keydown", (event) => {
    const from = picked ?? data?.xs.length;
    const to = { ArrowLeft: from - 1, ArrowRight: picked === null ? 0 : from + 1, Home: 0, End: Infinity }[
      event.key
    ];
    if (to === undefined) return;
    event.preventDefault();
    readout.ariaLive = "polite";
    pick(to);
  });
  for (const leaving of ["pointerleave", "blur"]) {
    plot.addEventListener(leaving, () => {
      readout.ariaLive = "off";
      pick(null);
    });
  }
  new ResizeObserver(draw).observe(plot);

  return {
    node: card(title, tools, h("div", {}, plot, h("div", { class: "caption" }, legend, readout))),
    show(fresh) {
      data = fresh;
      draw();
    },
    explain(absence) {
      plot.removeAttribute("tabindex");
      fill(plot, h("p", { class: "muted" }, absence));
    },
  };
}

function frameOf({ kind, xs, series }, width) {
  const scale = kind === "shares" ? SHARES : valueScale(series.flatMap(({ values }) => values));
  const [first, last, right] = [xs[0], xs.at(-1), width - RIGHT];
  const unit = (right - LEFT) / (last - first + 1);
  return {
    scale,
    unit,
    right,
    x: (x) => LEFT + (x - first + 0.5) * unit,
    y: (amount) => BOTTOM - scale.at(amount) * (BOTTOM - TOP),
  };
}

function axes({ kind, xs, tick }, { scale, right, x, y }) {
  const level = (amount) => [
    svg("line", { class: "grid", x1: LEFT, x2: right, y1: y(amount), y2: y(amount) }),
    svg(
      "text",
      { x: LEFT - 8, y: y(amount) + 4, "text-anchor": "end" },
      (kind === "shares" ? percent : brief)(amount),
    ),
  ];
  const label = (at) => svg("text", { x: x(at), y: HEIGHT - 5, "text-anchor": "middle" }, tick(at));
  return [scale.ticks.map(level), wholeTicks(xs[0], xs.at(-1), (right - LEFT) / 48).map(label)];
}

function line({ xs, series: [{ values }] }, { x, y }) {
  const known = (at) => Number.isFinite(values[at]) && Number.isFinite(y(values[at]));
  // The segment h0 has no length, and makes a lone point visible, as a round cap.
  const point = (at) => `${known(at - 1) ? "L" : "M"}${x(xs[at])},${y(values[at])}h0`;
  const path = xs.map((_, at) => (known(at) ? point(at) : "")).join("");
  const last = xs.length - 1;
  const area = `${path}V${y(0) || BOTTOM}H${x(xs[0])}Z`;
  return svg(
    "g",
    { class: colour(0) },
    xs.every((_, at) => known(at)) && svg("path", { class: "area", d: area }),
    svg("path", { class: "line", d: path }),
    known(last) && svg("circle", { cx: x(xs[last]), cy: y(values[last]), r: 3.5 }),
  );
}

function bars({ xs, series }, { x, y, unit }) {
  const width = Math.min((0.76 * unit) / series.length, 36);
  return series.map(({ values }, order) => {
    const left = (at) => x(xs[at]) + (order - series.length / 2) * width;
    const bar = (amount, at) =>
      amount > 0 &&
      svg("rect", { x: left(at), y: y(amount), width: 0.92 * width, height: BOTTOM - y(amount), rx: 2 });
    return svg("g", { class: colour(order) }, values.map(bar));
  });
}

/** Each x's band extends to the next x, since a long job keeps only a sample of its supersteps. */
function shares({ xs, series }, { x, y, unit, right }) {
  const edges = [...xs.map((at) => x(at) - unit / 2), right];
  let below = xs.map(() => 0);
  return series.map(({ values }, order) => {
    const above = values.map((share, at) => below[at] + share);
    const upper = above.map((level, at) => `V${y(level)}H${edges[at + 1]}`);
    const lower = below.map((level, at) => `V${y(level)}H${edges[at]}`).reverse();
    const d = `M${LEFT},${y(below[0])}${upper.join("")}${lower.join("")}Z`;
    below = above;
    return svg("path", { class: `share ${colour(order)}`, d });
  });
}

function marks({ marks: { checkpoint = [], recovery = [] } = {} }, { x }) {
  return [
    checkpoint.length > 0 &&
      svg("path", { class: "checkpoint", d: checkpoint.map((at) => `M${x(at) - 4},3h8l-4,7Z`).join("") }),
    recovery.map((at) => svg("line", { class: "recovery", x1: x(at), x2: x(at), y1: 2, y2: BOTTOM })),
  ];
}

function legendItems({ kind, series, marks = {} }, { scale }) {
  const key = (className, ...text) => h("li", {}, h("i", { class: className }), text);
  return [
    kind !== "line" &&
      series.map(({ name, note }, order) => key(colour(order), name, note && h("b", {}, note))),
    Object.entries(marks).map(([mark, xs]) => xs.length > 0 && key(mark, mark)),
    scale.logarithmic &&
      h(
        "li",
        {},
        series.some(({ values }) => values.includes(0)) ? "log scale, zeros left out" : "log scale",
      ),
  ];
}

function readoutAt({ kind, xs, series, marks = {}, describe }, at) {
  const shown = (amount) =>
    (kind === "shares" ? percent : Number.isSafeInteger(amount) ? count : value)(amount);
  const marked = Object.keys(marks).filter((mark) => marks[mark].includes(xs[at]));
  const amounts = series.map(({ values }) => shown(values[at])).join(" / ");
  return [[describe(xs[at]), ...marked].join(", "), ": ", h("b", {}, amounts)];
}

function colour(order) {
  return `series-${order % COLOURS}`;
}
