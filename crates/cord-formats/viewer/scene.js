// Builds the scene: the states or groups to draw, and the edges with their labels.

/** A graph with at most this many edges is drawn in full. */
const MAX_FULL_EDGES = 90;
/** The number of edges drawn around the current state of a larger graph. */
const MAX_PARTIAL_EDGES = 24;
/** The number of steps of a walk or a highlight drawn around the current step. */
const TRAIL_LENGTH = 12;

/** @param {Options} options @param {ViewState} view @returns {Scene} */
function buildScene(options, view) {
  const ancestors = options.errors ? findErrorAncestors() : null;
  const isVisible = (/** @type {number} */ state) => state >= 0 && (ancestors?.has(state) ?? true);
  const scene =
    options.group < 0
      ? buildStateScene(options, view, isVisible)
      : buildGroupScene(options, isVisible);
  if (data.ends.length < data.stateCount) {
    const included = formatCount(data.ends.length, "state");
    scene.notice += ` This page has only ${included} near the start; slice the model to see others.`;
  }
  return scene;
}

/**
 * @param {Options} options @param {ViewState} view @param {(state: number) => boolean} isVisible
 * @returns {Scene}
 */
function buildStateScene(options, view, isVisible) {
  const initial = data.initial.filter(isVisible);
  // The path to a failure must fit the window, so fewer other edges are drawn.
  const showsFailure = view.highlight && isFailure(view.highlight) && !options.errors;
  const maxEdges = showsFailure ? MAX_PARTIAL_EDGES : MAX_FULL_EDGES;
  let part = collectSteps(options, isVisible, initial, [], options.size || maxEdges);
  const isComplete = part.isComplete;
  if (!isComplete) {
    const ahead =
      view.highlight?.steps.slice(view.walk.length, view.walk.length + TRAIL_LENGTH) ?? [];
    const trail = [...view.walk.slice(view.highlight ? -TRAIL_LENGTH : -2), ...ahead];
    const current = [getCurrentState(view)].filter(isVisible);
    const size = options.size || (view.highlight ? trail.length + 4 : MAX_PARTIAL_EDGES);
    part = collectSteps(
      options,
      isVisible,
      current.length > 0 ? current : initial.slice(0, 1),
      trail,
      size,
    );
  }
  /** @type {Scene} */
  const scene = { nodes: new Map(), edges: [], notice: "" };
  const arrows = new EdgeBuilder(scene, options.merge);
  for (const state of part.states) {
    const values = getValues(state);
    const details = options.describe
      .filter((column) => values.has(column))
      .map((column) => `${data.columns[column].name} = ${abbreviate(values.get(column) ?? "")}`);
    const steps = getSteps(state).filter(
      (step) => data.targets[step] < 0 || isVisible(data.targets[step]),
    );
    const drawn = steps.filter((step) => part.steps.has(step));
    scene.nodes.set(`s${state}`, {
      key: `s${state}`,
      states: [state],
      lines: [getName(state), ...details],
      flags: data.flags[state],
      initial: initialStates.has(state),
      more: steps.length - drawn.length,
    });
    const choices = findChoices(state);
    for (const step of drawn) {
      const label = getLabel(step);
      const [from, to] = [`s${state}`, `s${data.targets[step]}`];
      if (options.collapse || !label.halves) {
        const mark = label.input !== null && choices.has(label.input) ? "◇ " : "";
        arrows.add(
          from,
          to,
          label.input === null,
          mark + formatCaption(options, label, label.text),
          step,
        );
        continue;
      }
      const key = `${from}c${label.input}`;
      const [call, returnText] = options.parameters ? label.halves : [label.name, label.name];
      scene.nodes.set(key, { key, states: [], lines: [], flags: 0, initial: false, more: 0 });
      arrows.add(from, key, false, `call ${stripTypes(call)}`, step, true);
      arrows.add(key, to, true, `return ${formatCaption(options, label, returnText)}`, step);
    }
  }
  if (!isComplete) {
    const [states, steps] = [
      formatCount(data.stateCount - part.states.size, "state"),
      formatCount(data.stepCount - part.steps.size, "step"),
    ];
    scene.notice = `Too large to draw in full: this is the part around ${getName(getCurrentState(view))}, leaving out ${states} and ${steps}. Click to navigate, search, or group.`;
  }
  return scene;
}

/**
 * Collects the steps of `trail`, then those nearest to `starts`, until they form `size` edges.
 * @param {Options} options @param {(state: number) => boolean} isVisible
 * @param {number[]} starts @param {number[]} trail @param {number} size
 */
function collectSteps(options, isVisible, starts, trail, size) {
  const [states, steps, arrows] = [new Set(starts.slice(0, size)), new Set(), new Set()];
  const arrow = (/** @type {number} */ step) =>
    options.merge ? `${sources[step]} ${data.targets[step]}` : `${step}`;
  const addStep = (/** @type {number} */ step) => {
    states.add(sources[step]).add(data.targets[step]);
    steps.add(step);
    arrows.add(arrow(step));
  };
  const isShown = (/** @type {number} */ step) =>
    isVisible(sources[step]) && isVisible(data.targets[step]);
  trail.filter(isShown).forEach(addStep);
  const queue = new Set(starts);
  let isComplete = starts.length <= size;
  let [done, levelEnd] = [0, 1];
  for (const state of queue) {
    const outgoing = getSteps(state).filter(isShown);
    // Include all steps of a state or none, and likewise for a breadth-first level, because that is
    // easier to read. The first state always gets some steps.
    const beginsLevel = done++ === levelEnd;
    if (beginsLevel) levelEnd = queue.size;
    const batch =
      beginsLevel && options.size === 0 ? [...queue].slice(done - 1, done + size) : [state];
    const candidates = batch.flatMap(getSteps).filter(isShown);
    const added = new Set(candidates.map(arrow).filter((key) => !arrows.has(key)));
    if (arrows.size + added.size > size && state !== starts[0]) {
      isComplete = false;
      break;
    }
    const capacity = Math.max(size, arrows.size + MAX_PARTIAL_EDGES);
    for (const step of outgoing) {
      // Without `collapse`, each call has a separate node, so merging saves nothing.
      const isFull =
        (arrows.size >= capacity && !arrows.has(arrow(step))) ||
        (!options.collapse && steps.size >= 2 * capacity);
      isComplete &&= !isFull;
      if (!isFull) addStep(step);
      if (!isFull) queue.add(data.targets[step]);
    }
  }
  return { states, steps, isComplete };
}

/** @param {Options} options @param {(state: number) => boolean} isVisible @returns {Scene} */
function buildGroupScene(options, isVisible) {
  const size = options.size || MAX_FULL_EDGES;
  /** @type {Scene} */
  const scene = { nodes: new Map(), edges: [], notice: "" };
  const { name } = data.columns[options.group];
  const cells = data.ends.map(
    (_, state) => data.contents[state]?.find((cell) => data.cells[cell][0] === options.group) ?? -1,
  );
  /** @type {Map<number, SceneNode>} */
  const groups = new Map();
  cells.forEach((cell, state) => {
    if (!isVisible(state)) return;
    const title = () => (cell < 0 ? `no ${name}` : `${name} = ${abbreviate(data.cells[cell][1])}`);
    const group = groups.get(cell) ?? {
      key: `g${cell}`,
      states: [],
      lines: [title()],
      flags: 0,
      initial: false,
      more: 0,
    };
    groups.set(cell, group);
    group.states.push(state);
    group.flags |= data.flags[state];
    group.initial ||= initialStates.has(state);
  });
  for (const group of [...groups.values()].slice(0, size / 2)) {
    group.lines.push(formatCount(group.states.length, "state"));
    scene.nodes.set(group.key, group);
  }
  const arrows = new EdgeBuilder(scene, true);
  const captions = data.labels.map((label) => formatCaption(options, label, label.text));
  let omitted = 0;
  data.targets.forEach((target, step) => {
    const [from, to] = [groups.get(cells[sources[step]]), groups.get(cells[target])];
    if (!from || !to || !isVisible(sources[step]) || !isVisible(target)) return;
    const isSystem = getLabel(step).input === null;
    const fits = scene.edges.length < size || arrows.has(from.key, to.key, isSystem);
    if (fits && scene.nodes.has(from.key) && scene.nodes.has(to.key)) {
      arrows.add(from.key, to.key, isSystem, captions[data.stepLabels[step]], step);
    } else {
      from.more += 1;
      omitted += 1;
    }
  });
  if (omitted > 0 || groups.size > scene.nodes.size) {
    scene.notice = `Too large to draw in full: this omits ${formatCount(groups.size - scene.nodes.size, "group")} and ${formatCount(omitted, "step")}.`;
  }
  return scene;
}

/** @param {Options} options @param {Label} label @param {string} text */
function formatCaption(options, label, text) {
  const captured = options.requirements && label.requirements.length > 0;
  return (
    (options.parameters ? stripTypes(text) : label.name) +
    (captured ? ` [${label.requirements.join(", ")}]` : "")
  );
}

/** Adds steps to a scene, optionally merging those between the same nodes into one edge. */
class EdgeBuilder {
  /** @param {Scene} scene @param {boolean} merges */
  constructor(scene, merges) {
    this.scene = scene;
    this.merges = merges;
    /** @type {Map<string, SceneEdge>} */
    this.edges = new Map();
  }

  /** @param {string} from @param {string} to @param {boolean} system */
  has(from, to, system) {
    return this.edges.has(`${from} ${to} ${system}`);
  }

  /**
   * @param {string} from @param {string} to @param {boolean} system @param {string} text
   * @param {number} step
   */
  add(from, to, system, text, step, merges = this.merges) {
    const key = `${from} ${to} ${merges ? system : step}`;
    let edge = this.edges.get(key);
    if (!edge) {
      edge = { from, to, system, lines: new Map() };
      this.edges.set(key, edge);
      this.scene.edges.push(edge);
    }
    if (!edge.lines.get(text)?.push(step)) edge.lines.set(text, [step]);
  }
}
