// The geometry of states, arrows and text.

const CHARACTER_WIDTH = 7.3;
const LINE_HEIGHT = 15;
const MAX_CHARACTERS = 44;
const WRAP_CHARACTERS = 28;
/** The space for a self-loop between its node and its label. */
const LOOP_GAP = 16;

/** @param {SceneNode} node @param {Box} box */
function drawOutline(node, { x, y, width, height }) {
  const [left, top] = [x - width / 2, y - height / 2];
  const ring = (/** @type {number} */ inset) => ({
    x: left + inset,
    y: top + inset,
    width: width - 2 * inset,
    height: height - 2 * inset,
    rx: 12 - inset,
  });
  const corners = [
    [left, y],
    [left + 10, top],
    [left + width - 10, top],
    [left + width, y],
    [left + width - 10, top + height],
    [left + 10, top + height],
  ];
  const parts = [
    node.flags & ERROR
      ? svg("polygon", { class: "shape", points: corners.join(" ") })
      : svg("rect", { class: "shape", ...ring(0) }),
  ];
  if (node.flags & ACCEPTING) parts.push(svg("rect", { class: "shape ring", ...ring(4) }));
  if (node.initial)
    parts.push(
      svg("path", { class: "entry", d: `M${left - 16} ${top - 14}L${left + 3} ${top + 3}` }),
    );
  return parts;
}

/**
 * Routes a self-loop and positions its label, on the side of `node` where dagre reserved space.
 * @param {Box} node @param {{width: number, height: number}} size @param {boolean} isVertical
 * @param {Map<string, number>} loopExtents @param {string} key
 */
function routeLoop(node, size, isVertical, loopExtents, key) {
  const toPoint = (/** @type {number} */ out, /** @type {number} */ side) =>
    isVertical ? { x: node.x + out, y: node.y + side } : { x: node.x + side, y: node.y + out };
  const [edge, extent] = isVertical ? [node.width / 2, size.width] : [node.height / 2, size.height];
  const near = (loopExtents.get(key) ?? 0) + LOOP_GAP + 8;
  loopExtents.set(key, near + extent);
  const far = edge + (near - 2) / 0.75;
  const [start, ...rest] = [
    toPoint(edge, -7),
    toPoint(far, -20),
    toPoint(far, 20),
    toPoint(edge, 7),
  ].map(({ x, y }) => `${x} ${y}`);
  return {
    box: { ...size, ...toPoint(edge + near + extent / 2, 0) },
    line: `M${start}C${rest.join(" ")}`,
  };
}

/** @param {Box} box @param {number} index @param {number} count */
function positionLine(box, index, count) {
  return {
    x: box.x,
    y: box.y + (index - (count - 1) / 2) * LINE_HEIGHT + 4,
    "text-anchor": "middle",
  };
}

/** @param {string} text @returns {string[]} Two lines if long, split near the middle or the name. */
function wrapLabel(text) {
  const head = text.slice(0, 2 * MAX_CHARACTERS);
  const breaks = [...head.matchAll(/(?<=\w)\(|(?<=,) | (?=[/[])/g)].map(({ index }) => index);
  if (text.length <= WRAP_CHARACTERS || breaks.length === 0) return [truncateText(text)];
  const getPenalty = (/** @type {number} */ index) =>
    Math.abs(index - head.length / 2) - (index === head.indexOf("(") ? 8 : 0);
  const split = breaks.reduce((best, next) => (getPenalty(next) < getPenalty(best) ? next : best));
  return [truncateText(text.slice(0, split)), truncateText(text.slice(split))];
}

/** @param {string[]} lines @param {number} paddingX @param {number} paddingY */
function measureText(lines, paddingX, paddingY) {
  // East Asian scripts and emoji take two cells.
  const cells = (/** @type {string} */ line) =>
    [...line].reduce((sum, character) => sum + (character >= "\u2e80" ? 2 : 1), 0);
  return {
    width: Math.max(...lines.map(cells)) * CHARACTER_WIDTH + paddingX,
    height: lines.length * LINE_HEIGHT + paddingY,
  };
}

/** @param {string} text */
function truncateText(text) {
  const characters = Array.from(text.slice(0, 4 * MAX_CHARACTERS));
  return characters.length > MAX_CHARACTERS
    ? `${characters.slice(0, MAX_CHARACTERS - 1).join("")}…`
    : text;
}
