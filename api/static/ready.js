// Patterns to start from. Their conditions order the vertices, so that each place is found only once.

const [MOST_LABELS, MOST_ORDERS] = [2, 3];

/** A column of a pattern's vertex or edge, as `where` and `select` spell it. */
export const columnOf = (owner, name) =>
  `${owner}.${/^[a-z_]\w*$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`}`;

/** Those that suit the graph. Each has a `title`, a `pattern`, a `where` and a `select`. */
export function readyPatterns(graph) {
  const { directed } = graph;
  const columns = Object.keys(graph.edge_columns).filter((name) => !name.includes('"'));
  const ofType = (types) => columns.filter((name) => types.test(graph.edge_columns[name]));
  const times = ofType(/^(date|timestamp)$/);
  const orders = (times.length ? times : ofType(/^(integer|float)$/)).slice(0, MOST_ORDERS);
  // A float is most likely an amount, which says more than the id that often comes first.
  const labels = [
    ...(graph.weighted ? ["weight"] : []),
    ...ofType(/^float$/),
    ...times,
    ...ofType(/^(?!list)/),
  ];
  const [x, y, z, w] = [..."xyzw"].map((name) => `-[${name}]-${directed ? ">" : ""}`);
  const to = directed ? "->" : "-";

  function ready(title, pattern, where, vertices, edges, first = []) {
    const shown = [...new Set([...first, ...labels])].slice(0, MOST_LABELS);
    const cells = [...edges].flatMap((edge) => shown.map((name) => columnOf(edge, name)));
    return { title, pattern, where, select: cells.length ? [...vertices, ...cells].join(", ") : "" };
  }

  function ringInOrder(column) {
    const [first, second, third] = [..."xyz"].map((edge) => columnOf(edge, column));
    const where = `${first} < ${second} AND ${second} < ${third}`;
    return ready(`Rings in order of ${column}`, `(a)${x}(b)${y}(c)${z}(a)`, where, "abc", "xyz", [column]);
  }

  const ofFour = `a < b AND a < c AND ${directed ? "a < d" : "b < d"}`;
  const fan = "b < c AND c < d";
  // Where edges may point either way, their sources tell the rows of one triangle apart.
  const sources = directed ? ["source"] : [];
  return [
    directed && ready("Mutual links", `(a)${x}(b)${y}(a)`, "a < b", "ab", "xy"),
    ready("Triangles", "(a)-[x]-(b)-[y]-(c)-[z]-(a)", "a < b AND b < c", "abc", "xyz", sources),
    directed && ready("Rings of three", `(a)${x}(b)${y}(c)${z}(a)`, "a < b AND a < c", "abc", "xyz"),
    ready("Rings of four", `(a)${x}(b)${y}(c)${z}(d)${w}(a)`, ofFour, "abcd", "xyzw"),
    ...orders.map(ringInOrder),
    ready(directed ? "Fans out" : "Fans", `(a)${x}(b), (a)${y}(c), (a)${z}(d)`, fan, "abcd", "xyz"),
    directed && ready("Fans in", "(a)<-[x]-(b), (a)<-[y]-(c), (a)<-[z]-(d)", fan, "abcd", "xyz"),
    ready("A shared neighbour", `(a)${x}(c), (b)${y}(c)`, "a < b", "abc", "xy"),
    ready("A missing link", `(a)${x}(b)${y}(c), NOT (a)${to}(c)`, directed ? "" : "a < c", "abc", "xy"),
  ].filter(Boolean);
}
