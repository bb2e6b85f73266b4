// Discs and the links between them. D3 lays them out, and lets the drawing be moved and zoomed.

import { h, svg } from "./dom.js";
import { button } from "./parts.js";

const [HEIGHT, MARGIN, LARGEST, SMALLEST] = [420, 22, 46, 7];
const [LETTER_WIDTH, LINE_HEIGHT, LABEL_LETTERS] = [6.4, 13, 22];

/**
 * A disc has a `label`, a `title`, a `size` for its area, a `className`, perhaps a `shade` from 0 to 1,
 * and `open`, which a click or Enter calls. A link is the positions of two discs, and a weight.
 */
export async function network(name, discs, links) {
  await import("./d3.min.js");
  const { d3 } = globalThis;
  const radius = d3.scaleSqrt([0, d3.max(discs, ({ size }) => size) || 1], [0, LARGEST]);
  const nodes = discs.map((disc) => ({ ...disc, r: Math.max(radius(Math.max(disc.size, 0)), SMALLEST) }));
  const edges = links.map(([source, target, weight]) => ({ source, target, weight }));
  const thickness = d3.scaleLinear([1, Math.max(d3.max(edges, ({ weight }) => weight) ?? 0, 2)], [0.7, 5]);
  const pull = d3.forceLink(edges).distance(({ source, target }) => source.r + target.r + 70);
  d3.forceSimulation(nodes)
    .force("links", pull)
    .force("apart", d3.forceManyBody().strength(-220))
    .force("solid", d3.forceCollide(({ r }) => r + 12).iterations(3))
    .force("x", d3.forceX().strength(0.07))
    .force("y", d3.forceY().strength(0.12))
    .stop()
    .tick(300);

  const lines = edges.map(({ weight }) => svg("line", { "stroke-width": thickness(weight) }));
  const circles = nodes.map(circle);
  const labels = nodes.map(({ label }) => svg("text", { "aria-hidden": "true" }, shortened(label)));
  const plot = svg("svg", { height: HEIGHT, role: "group", "aria-label": name }, lines, circles, labels);

  function draw() {
    const [width, view] = [plot.clientWidth, d3.zoomTransform(plot)];
    const span = (axis) => [
      d3.min(nodes, (own) => own[axis] - own.r),
      d3.max(nodes, (own) => own[axis] + own.r),
    ];
    const [[left, right], [top, bottom]] = [span("x"), span("y")];
    const fit = Math.min((width - 2 * MARGIN) / (right - left), (HEIGHT - 2 * MARGIN) / (bottom - top), 1.4);
    const x = (own) => view.applyX(width / 2 + fit * (own.x - (left + right) / 2));
    const y = (own) => view.applyY(HEIGHT / 2 + fit * (own.y - (top + bottom) / 2));
    if (fit <= 0) return;
    edges.forEach(({ source, target }, at) => {
      place(lines[at], { x1: x(source), y1: y(source), x2: x(target), y2: y(target) });
    });
    const boxes = [];
    nodes.forEach((own, at) => {
      const r = own.r * fit * view.k;
      const half = (labels[at].textContent.length * LETTER_WIDTH) / 2;
      const box = { x: x(own), y: y(own) + r + LINE_HEIGHT - 2, half };
      if (view.k === 1) box.x = Math.min(Math.max(box.x, half), width - half);
      // A label that would cover an earlier one is hidden until the user zooms in.
      const free = !boxes.some(
        (other) => Math.abs(other.y - box.y) < LINE_HEIGHT && Math.abs(other.x - box.x) < other.half + half,
      );
      if (free) boxes.push(box);
      place(circles[at], { cx: x(own), cy: y(own), r });
      place(labels[at], { x: box.x, y: box.y, visibility: free ? "visible" : "hidden" });
    });
  }

  // The wheel and one finger scroll the page, as they do elsewhere on it.
  const moves = (event) => (event.type === "wheel" ? event.ctrlKey : (event.touches?.length ?? 2) > 1);
  const zoom = d3.zoom().scaleExtent([1, 8]).filter(moves).on("zoom", draw);
  const zoomed = d3.select(plot).call(zoom);
  new ResizeObserver(draw).observe(plot);
  const tools = [
    button("+", () => zoom.scaleBy(zoomed, 1.6), { "aria-label": "Zoom in" }),
    button("⤢", () => zoom.transform(zoomed, d3.zoomIdentity), { "aria-label": "Show all" }),
  ];
  return h("div", { class: "network" }, plot, h("div", { class: "row" }, tools));
}

function circle({ title, className, shade, open }) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open();
  };
  const attributes = {
    class: className,
    role: "button",
    tabindex: 0,
    "aria-label": title,
    onclick: open,
    onkeydown,
  };
  const node = svg("circle", attributes, svg("title", {}, title));
  if (shade !== undefined) node.style.setProperty("--shade", `${Math.round(100 * shade)}%`);
  return node;
}

function place(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

function shortened(label) {
  const letters = [...label];
  return letters.length > LABEL_LETTERS ? `${letters.slice(0, LABEL_LETTERS - 1).join("")}…` : label;
}
