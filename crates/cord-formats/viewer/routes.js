// Routes edges between the positions that dagre has computed.
//
// dagre aims each edge at the center of a node, so the edge may pass behind adjacent nodes and
// appear to belong to them. Here it leaves through the side facing the next rank, and bends only
// between ranks.

/** The distance between two edges where they attach to a node. */
const PORT_GAP = 14;
/** The length of the straight segment under an arrowhead. */
const ARROWHEAD_LENGTH = 9;

/**
 * @param {Layout} layout @param {SceneEdge[]} edges
 * @returns {string[]} An SVG path for each edge, or an empty string for a self-loop.
 */
function routeEdges(layout, edges) {
  /** @type {["y", "x", "height", "width"] | ["x", "y", "width", "height"]} */
  const [along, across, depth, breadth] =
    layout.graph().rankdir === "TB" ? ["y", "x", "height", "width"] : ["x", "y", "width", "height"];
  /** @type {Map<number, number>} Half the depth of each rank's largest node or label. */
  const rankExtents = new Map();
  const getRankExtent = (/** @type {Point} */ point) =>
    rankExtents.get(Math.round(point[along])) ?? 0;
  const labels = edges.flatMap(({ from, to }, index) =>
    from === to ? [] : [layout.edge(from, to, `${index}`)],
  );
  for (const box of [...layout.nodes().map((key) => layout.node(key)), ...labels]) {
    rankExtents.set(Math.round(box[along]), Math.max(getRankExtent(box), box[depth] / 2));
  }

  /** @type {Map<string, {box: Box, port: Point, next: Point}[]>} The ports of each node side. */
  const sides = new Map();
  /** @param {string} key @param {Point} next */
  const addPort = (key, next) => {
    const box = layout.node(key);
    const direction = Math.sign(next[along] - box[along]);
    const port = { x: box.x, y: box.y, [along]: box[along] + (direction * box[depth]) / 2 };
    const side = `${key} ${direction}`;
    sides.set(side, [...(sides.get(side) ?? []), { box, port, next }]);
    return { port, rankBoundary: box[along] + direction * getRankExtent(box) };
  };
  const paths = edges.map(({ from, to }, index) => {
    if (from === to) return null;
    const bends = layout.edge(from, to, `${index}`).points.slice(1, -1);
    return { start: addPort(from, bends[0]), bends, end: addPort(to, bends[bends.length - 1]) };
  });
  for (const side of sides.values()) {
    side.sort((first, second) => first.next[across] - second.next[across]);
    side.forEach(({ box, port }, position) => {
      const gap = Math.min(PORT_GAP, (0.7 * box[breadth]) / side.length);
      port[across] += gap * (position - (side.length - 1) / 2);
    });
  }

  const moveTo = (/** @type {Point} */ point, /** @type {number} */ level) => ({
    ...point,
    [along]: level,
  });
  return paths.map((path) => {
    if (!path) return "";
    const { start, bends, end } = path;
    // An edge crosses each rank in a straight line.
    const direction = Math.sign(end.rankBoundary - start.rankBoundary);
    const middle = bends.flatMap((bend) =>
      [-direction, direction].map((sign) => moveTo(bend, bend[along] + sign * getRankExtent(bend))),
    );
    const [first, last] = [
      moveTo(start.port, start.rankBoundary),
      moveTo(end.port, end.rankBoundary),
    ];
    const head = moveTo(last, last[along] - direction * ARROWHEAD_LENGTH);
    return formatCurve([start.port, first, ...middle, head, end.port], along);
  });
}

/** @param {Point[]} points @param {"x" | "y"} along The axis of the tangent at each point. */
function formatCurve(points, along) {
  const text = (/** @type {Point} */ { x, y }) => `${x} ${y}`;
  const segments = points.slice(1).map((to, index) => {
    const from = points[index];
    const middle = { [along]: (from[along] + to[along]) / 2 };
    return `C${text({ ...from, ...middle })} ${text({ ...to, ...middle })} ${text(to)}`;
  });
  return `M${text(points[0])}${segments.join("")}`;
}
