// Lays out a scene with dagre and draws it as SVG. Text is inserted only as text nodes.

const MAX_LINES = 6;

/** @type {{signature: string, layout: Layout} | undefined} */
let cachedLayout;

/** @param {number[]} steps */
function getCoverageMark(steps) {
  if (steps.some((step) => failedSteps.has(step))) return "✗ ";
  const coveredCount = steps.filter((step) => coveredSteps.has(step)).length;
  return coveredCount === steps.length ? "✓ " : coveredCount > 0 ? "◐ " : "○ ";
}

/**
 * @param {Scene} scene @param {Options} options @param {ViewState} view
 * @param {{node: (node: SceneNode) => void, steps: (steps: number[]) => void}} handlers
 */
function drawScene(scene, options, view, handlers) {
  const currentId = getCurrentState(view);
  const marked = new Set(view.highlight?.steps);
  const highlightedStates = new Set([
    view.highlight?.start,
    ...[...marked].map((step) => data.targets[step]),
  ]);
  const fault =
    view.highlight && isFailure(view.highlight)
      ? getCurrentState({ ...view, start: view.highlight.start, walk: view.highlight.steps })
      : -1;
  const isMarked = (/** @type {number} */ step) => marked.has(step);
  const isFound = (/** @type {number} */ step) =>
    view.found?.labels.has(data.stepLabels[step]) ?? false;
  const isCovered = (/** @type {number} */ step) => coveredSteps.has(step);

  const nodes = [...scene.nodes.values()].map((node) => {
    const marks = (node.flags & ERROR ? "✕ " : "") + (node.states.includes(fault) ? "! " : "");
    const lines = node.lines.map((line, index) => truncateText(index === 0 ? marks + line : line));
    return {
      node,
      lines: node.more > 0 ? [...lines, `… ${formatCount(node.more, "more step")}`] : lines,
    };
  });
  const edges = scene.edges.map((edge) => {
    const getPriority = (/** @type {[string, number[]]} */ [, steps]) =>
      Number(steps.some(isMarked) || steps.some(isFound));
    const entries = [...edge.lines];
    if (entries.length > MAX_LINES)
      entries.sort((first, second) => getPriority(second) - getPriority(first));
    const overflow = entries.length > MAX_LINES ? entries.splice(MAX_LINES - 1) : [];
    if (overflow.length > 0)
      entries.push([`and ${overflow.length} more`, overflow.flatMap(([, steps]) => steps)]);
    return {
      edge,
      rows: entries.map(([text, steps]) => ({
        text,
        steps,
        shown: wrapLabel((options.coverage ? getCoverageMark(steps) : "") + text),
      })),
    };
  });
  const { layout, isNew } = computeLayout(
    nodes.map(({ node, lines }) => ({
      key: node.key,
      ...(lines.length > 0 ? measureText(lines, 26, 16) : { width: 9, height: 9 }),
    })),
    edges.map(({ edge, rows }) => ({
      from: edge.from,
      to: edge.to,
      ...measureText(
        rows.flatMap((row) => row.shown),
        edge.from === edge.to ? 6 + LOOP_GAP : 6,
        edge.from === edge.to ? LOOP_GAP : 2,
      ),
    })),
  );

  const [arrows, captions, shapes] = [svg("g"), svg("g"), svg("g")];
  const isVertical = layout.graph().rankdir === "TB";
  /** @type {Map<string, number>} The space that each node's self-loops occupy. */
  const loopExtents = new Map();
  const paths = routeEdges(layout, scene.edges);
  edges.forEach(({ edge, rows }, index) => {
    const lines = rows.flatMap((row) => row.shown);
    const { box, line } =
      edge.from === edge.to
        ? routeLoop(
            layout.node(edge.from),
            measureText(lines, 6, 2),
            isVertical,
            loopExtents,
            edge.from,
          )
        : { box: layout.edge(edge.from, edge.to, `${index}`), line: paths[index] };
    const steps = rows.flatMap((row) => row.steps);
    const leavesCurrent = options.group < 0 && sources[steps[0]] === currentId;
    const classNames = joinClasses("edge", {
      system: edge.system,
      ran: options.coverage && steps.some(isCovered),
      next: leavesCurrent && !options.coverage,
      marked: steps.some(isMarked),
      found: steps.some(isFound),
      dimmed: view.highlight !== null && !steps.some(isMarked) && !leavesCurrent,
    });
    arrows.append(svg("g", { class: classNames }, svg("path", { d: line })));
    const plate = svg("rect", {
      class: "plate",
      x: box.x - box.width / 2,
      y: box.y - box.height / 2,
      width: box.width,
      height: box.height,
      rx: 4,
    });
    let position = 0;
    const texts = rows.map((row) => {
      const missed = options.coverage && !row.steps.some(isCovered);
      const className = joinClasses("step", {
        missed,
        marked: row.steps.some(isMarked),
        found: row.steps.some(isFound),
      });
      const parts = row.shown.map((part) =>
        svg("tspan", positionLine(box, position++, lines.length), part),
      );
      const text = svg("text", { class: className }, ...parts, svg("title", {}, row.text));
      text.addEventListener("click", () => handlers.steps(row.steps));
      return text;
    });
    captions.append(svg("g", { class: classNames }, plate, ...texts));
  });
  const nextStates = new Set(getSteps(currentId).map((step) => data.targets[step]));
  const currentLines = scene.nodes.get(`s${currentId}`)?.lines ?? [];
  for (const { node, lines } of nodes) {
    const box = layout.node(node.key);
    const isHighlighted = node.states.some((state) => highlightedStates.has(state));
    const classNames = joinClasses("node", {
      inside: node.states.length === 0,
      initial: node.initial,
      accepting: Boolean(node.flags & ACCEPTING),
      error: Boolean(node.flags & ERROR),
      cut: Boolean(node.flags & CUT),
      current: node.states.includes(currentId),
      fault: node.states.includes(fault),
      marked: isHighlighted,
      found: node.states.some((state) => view.found?.states.has(state)),
      dimmed: view.highlight !== null && !isHighlighted && !node.states.includes(currentId),
    });
    const isNext = options.group < 0 && nextStates.has(node.states[0]);
    const className = (/** @type {number} */ index) =>
      index === 0
        ? "name"
        : index < node.lines.length
          ? joinClasses("detail", { changed: isNext && !currentLines.includes(node.lines[index]) })
          : "more";
    const texts = lines.map((line, index) =>
      svg("text", { class: className(index), ...positionLine(box, index, lines.length) }, line),
    );
    const element = svg(
      "g",
      { class: classNames },
      ...drawOutline(node, box),
      ...texts,
      svg("title", {}, node.lines.join("\n")),
    );
    element.addEventListener("click", () => handlers.node(node));
    shapes.append(element);
  }
  getById("drawing").replaceChildren(arrows, captions, shapes);
  const current = nodes.find(({ node }) => node.states.includes(currentId)) ?? nodes[0];
  frameDrawing(layout.graph(), current ? layout.node(current.node.key) : null, isNew);
}

/**
 * @param {{key: string, width: number, height: number}[]} nodes
 * @param {{from: string, to: string, width: number, height: number}[]} edges
 */
function computeLayout(nodes, edges) {
  const signature = JSON.stringify([nodes, edges]);
  if (cachedLayout?.signature === signature) return { layout: cachedLayout.layout, isNew: false };
  // Choose the direction that allows the larger scale. A large graph is laid out only once.
  const layouts = (edges.length > MAX_FULL_EDGES ? ["TB"] : ["TB", "LR"]).map((rankdir) => {
    const layout = new dagre.graphlib.Graph({ multigraph: true });
    layout.setGraph({
      rankdir,
      nodesep: 22,
      edgesep: 10,
      ranksep: rankdir === "TB" ? 68 : 110,
      marginx: 36,
      marginy: 20,
    });
    for (const { key, width, height } of nodes) layout.setNode(key, { width, height });
    edges.forEach(({ from, to, width, height }, index) =>
      layout.setEdge(from, to, { width, height, labelpos: "c" }, `${index}`),
    );
    if (nodes.length > 0) dagre.layout(layout);
    return layout;
  });
  const layout = layouts.reduce((best, other) =>
    computeFitScale(other.graph()) > 1.1 * Math.min(1, computeFitScale(best.graph()))
      ? other
      : best,
  );
  cachedLayout = { signature, layout };
  return { layout, isNew: true };
}
