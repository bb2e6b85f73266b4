// A few vertices round a ring, and the edges between them: a pattern, one of its matches, or a cycle.

import { h, svg } from "./dom.js";

const [RADIUS, HEAD, BEND, LOOP, MARGIN] = [13, 9, 34, 42, 8];
const [LETTER_WIDTH, LINE_HEIGHT, LABEL_LETTERS] = [7.5, 15, 26];
const [HALF_WIDTH, HALF_HEIGHT, MOST_IN_ROWS] = [105, 70, 4];
const LEAST_SCALE = 0.8;

const point = (x, y) => ({ x, y });
const moved = (from, direction, by) => point(from.x + direction.x * by, from.y + direction.y * by);
const between = (from, to, share) => moved(from, point(to.x - from.x, to.y - from.y), share);
const written = ({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`;

function towards(from, to) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  return point((to.x - from.x) / length, (to.y - from.y) / length);
}

/**
 * A vertex has a `name` for its disc, the `lines` of its label, and perhaps an `href`. An edge has the
 * positions of its `source` and `target`, `is_directed`, `is_absent`, and `lines` too.
 */
export function diagram(title, vertices, edges) {
  const mostLines = Math.max(...[...vertices, ...edges].map(({ lines }) => lines.length));
  const places = placesOf(vertices.length, 24 + 2 * LINE_HEIGHT * Math.max(mostLines, 1));
  // Every part adds the corners of what it covers, so that the drawing can be cut to fit.
  const corners = places.flatMap((place) => [-RADIUS, RADIUS].map((by) => moved(place, point(1, 1), by)));
  const outward = (at) =>
    places[at].x ? point(Math.sign(places[at].x), 0) : point(0, Math.sign(places[at].y) || 1);
  const pairs = Map.groupBy(edges, ({ source, target }) => [source, target].sort().join());
  const links = [...pairs.values()].flatMap((parallel) =>
    parallel.map((edge, rank) => {
      const course =
        edge.source === edge.target
          ? loop(places[edge.source], loopSide(places, edge.source), rank)
          : curve(places, edge, rank - (parallel.length - 1) / 2);
      corners.push(course.middle);
      const text = label(edge.lines, moved(course.middle, course.side, 6), course.side, corners);
      const marks = { class: edge.is_absent ? "edge absent" : "edge" };
      return svg("g", marks, svg("path", { d: course.path }), edge.is_directed && arrowhead(course), text);
    }),
  );
  const discs = vertices.map(({ name, lines, href }, at) => {
    const { x, y } = places[at];
    const letters = [...(name ?? "")];
    const [inside, beside] = letters.length > 2 ? [null, [...lines, `(${name})`]] : [name, lines];
    return svg(
      href ? "a" : "g",
      { class: "vertex", href, "aria-label": href && lines[0] },
      svg("circle", { cx: x, cy: y, r: RADIUS }),
      inside && svg("text", { class: "name", x, y }, inside),
      label(beside, moved(places[at], outward(at), RADIUS + 4), outward(at), corners),
    );
  });
  const [[left, width], [top, height]] = ["x", "y"].map((axis) => {
    const all = corners.map((corner) => corner[axis]);
    return [Math.min(...all) - MARGIN, Math.max(...all) - Math.min(...all) + 2 * MARGIN];
  });
  const frame = { class: "diagram", viewBox: [left, top, width, height].join(" "), width };
  const drawing = svg("svg", { ...frame, role: "group", "aria-label": title }, links, discs);
  // On a narrow screen it scrolls, before its text becomes too small to read.
  drawing.style.minWidth = `${LEAST_SCALE * width}px`;
  return h("div", { class: "scroll" }, drawing);
}

/** Clockwise. Many vertices stand in two bowed columns, so that each label has a line to itself. */
function placesOf(count, rowHeight) {
  const [left, right, top, bottom] = [-HALF_WIDTH, HALF_WIDTH, -HALF_HEIGHT, HALF_HEIGHT];
  if (count === 1) return [point(0, 0)];
  if (count === 2) return [point(left, 0), point(right, 0)];
  const base = [point(right, bottom), point(left, bottom)];
  if (count === 3) return [point(0, top), ...base];
  if (count === MOST_IN_ROWS) return [point(left, top), point(right, top), ...base];
  const rows = Math.ceil(count / 2);
  return Array.from({ length: count }, (_, at) => {
    const [side, rank, ranks] = at < rows ? [1, at, rows] : [-1, at - rows, count - rows];
    const height = (2 * rank + 1) / ranks - 1;
    return point(side * (95 - 75 * height ** 2), (side * height * rows * rowHeight) / 2);
  });
}

/** `bend` keeps parallel edges apart. The course's `side` is where its label goes. */
function curve(places, { source, target }, bend) {
  const [first, second] = [Math.min(source, target), Math.max(source, target)];
  const along = towards(places[first], places[second]);
  const isClosing = first === 0 && second === places.length - 1 && places.length > 2;
  const outside = isClosing ? point(-along.y, along.x) : point(along.y, -along.x);
  const control = moved(between(places[first], places[second], 0.5), outside, 2 * BEND * bend);
  const [start, end] = [source, target].map((at) => moved(places[at], towards(places[at], control), RADIUS));
  // Edges across the ring meet at their middles, so their labels stand nearer to one end.
  const isAcross = !isClosing && second - first > 1;
  const share = isAcross ? 0.7 : 0.5;
  const facesRing = isAcross && control.x * outside.x + control.y * outside.y > 0;
  return {
    path: `M${written(start)} Q${written(control)} ${written(end)}`,
    middle: between(between(start, control, share), between(control, end, share), share),
    side: bend < 0 || (bend === 0 && facesRing) ? point(-outside.x, -outside.y) : outside,
    control,
    end,
  };
}

/** The side of a vertex that neither its label nor the ring's edges take. */
function loopSide(places, at) {
  const { x, y } = places[at];
  if (places.length > MOST_IN_ROWS) return point(-Math.sign(x), 0);
  return x === 0 && y < 0 ? point(1, 0) : point(0, Math.sign(y) || -1);
}

function loop(place, side, rank) {
  const across = point(-side.y, side.x);
  const reach = LOOP + 36 * rank;
  const [first, control] = [-1, 1].map((way) => moved(moved(place, side, reach), across, way * 0.7 * reach));
  const [start, end] = [first, control].map((own) => moved(place, towards(place, own), RADIUS));
  const path = `M${written(start)} C${[first, control, end].map(written).join(" ")}`;
  return { path, middle: moved(place, side, 0.75 * reach + 3), side, control, end };
}

function arrowhead({ control, end }) {
  const back = towards(end, control);
  const wings = [-0.5, 0.5].map((way) => moved(moved(end, back, HEAD), point(back.y, -back.x), way * HEAD));
  return svg("polygon", { points: [end, ...wings].map(written).join(" ") });
}

/** Lines of text that begin at a place, and extend to one `side` of it. */
function label(lines, place, side, corners) {
  if (!lines.length) return null;
  const shown = lines.map(shortened);
  const width = LETTER_WIDTH * Math.max(...shown.map((line) => line.length));
  const height = LINE_HEIGHT * lines.length;
  const way = Math.abs(side.x) > 0.3 ? Math.sign(side.x) : 0;
  const corner = point(place.x + ((way - 1) * width) / 2, place.y + ((side.y - 1) * height) / 2);
  corners.push(corner, point(corner.x + width, corner.y + height));
  const row = (line, at) => svg("tspan", { x: place.x, y: corner.y + (at + 0.5) * LINE_HEIGHT }, line);
  const isCut = shown.some((line, at) => line !== lines[at]);
  const anchor = { "text-anchor": ["end", "middle", "start"][way + 1] };
  return svg("text", anchor, isCut && svg("title", {}, lines.join("\n")), shown.map(row));
}

function shortened(line) {
  const letters = [...line];
  return letters.length > LABEL_LETTERS ? `${letters.slice(0, LABEL_LETTERS - 1).join("")}…` : line;
}
