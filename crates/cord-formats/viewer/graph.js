// The graph data of the page, and queries on it.

/** @type {PageData} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

const ACCEPTING = 1;
const ERROR = 2;
const CUT = 4;

const initialStates = new Set(data.initial);
const failedSteps = new Set(data.failed);
const coveredSteps = new Set([...(data.covered ?? []), ...data.failed]);
/** The source state of each step. */
const sources = new Int32Array(data.targets.length);
data.ends.forEach((end, state) => sources.fill(state, data.ends[state - 1] ?? 0, end));

/** @param {number} state */
function getSteps(state) {
  const first = data.ends[state - 1] ?? 0;
  return Array.from({ length: data.ends[state] - first }, (_, offset) => first + offset);
}

/** @param {number} step */
function getLabel(step) {
  return data.labels[data.stepLabels[step]];
}

/** @param {number} state */
function getName(state) {
  return state < 0 ? "an omitted state" : (data.names[state] ?? `S${data.numbers[state]}`);
}

/** @param {number} state @returns {Map<number, string>} Literals by column. */
function getValues(state) {
  return new Map(data.contents[state]?.map((cell) => data.cells[cell]));
}

/** @param {ViewState} view */
function getCurrentState(view) {
  return view.walk.length > 0 ? data.targets[view.walk[view.walk.length - 1]] : view.start;
}

/** @param {PathHighlight} highlight */
function isFailure({ verdict }) {
  return verdict !== null && verdict !== "passed";
}

/** @param {number} state @returns {Set<number>} The calls of `state` with several returns. */
function findChoices(state) {
  const [seen, repeated] = [new Set(), new Set()];
  for (const { input } of getSteps(state).map(getLabel)) {
    if (input !== null) (seen.has(input) ? repeated : seen).add(input);
  }
  return repeated;
}

/** @type {Int32Array | undefined} The last step of a shortest path to each state, or -1. */
let parentSteps;

/** @param {number} goalState @returns {{start: number, walk: number[]}} */
function findShortestWalk(goalState) {
  if (!parentSteps) {
    parentSteps = new Int32Array(data.ends.length).fill(-1);
    const reached = new Set(data.initial);
    for (const state of reached) {
      for (const step of getSteps(state)) {
        const target = data.targets[step];
        if (target >= 0 && !reached.has(target)) {
          reached.add(target);
          parentSteps[target] = step;
        }
      }
    }
  }
  const walk = [];
  let start = goalState;
  for (; parentSteps[start] >= 0; start = sources[parentSteps[start]])
    walk.push(parentSteps[start]);
  return { start, walk: walk.reverse() };
}

/** @type {Set<number> | undefined} */
let errorAncestors;

/** The states from which an error state can be reached. */
function findErrorAncestors() {
  if (!errorAncestors) {
    /** @type {number[][]} */
    const predecessors = data.ends.map(() => []);
    data.targets.forEach((target, step) => predecessors[target]?.push(sources[step]));
    errorAncestors = new Set([...data.flags.keys()].filter((state) => data.flags[state] & ERROR));
    for (const state of errorAncestors)
      for (const source of predecessors[state]) errorAncestors.add(source);
  }
  return errorAncestors;
}

/**
 * A state matches if each part of the query between `&&` is in its name or in one of its values.
 * @param {string} query @returns {SearchResult}
 */
function searchGraph(query) {
  const normalize = (/** @type {string} */ text) => text.toLowerCase().replace(/\s/g, "");
  const parts = normalize(query).split("&&").filter(Boolean);
  const cells = data.cells.map(([column, literal]) => {
    const name = data.columns[column].name;
    return normalize(
      [literal, stripTypes(literal), abbreviate(literal)]
        .map((form) => `${name}=${form}`)
        .join("\0"),
    );
  });
  const matches = parts.map((part) => cells.map((cell) => cell.includes(part)));
  const states = [...data.ends.keys()].filter((state) =>
    parts.every(
      (part, index) =>
        data.contents[state]?.some((cell) => matches[index][cell]) ||
        normalize(getName(state)).includes(part),
    ),
  );
  const labels = [...data.labels.keys()].filter((label) => {
    const { text, requirements, source } = data.labels[label];
    return parts.every((part) =>
      normalize([text, ...requirements, source].join("\0")).includes(part),
    );
  });
  return { states: new Set(states), labels: new Set(labels) };
}

/** @param {string} literal @returns {string} `literal` without collection type names. */
function stripTypes(literal) {
  const typeOrString =
    /"(?:[^"\\]|\\.)*"|\b(?:Set|Sequence|Map)<[^{"]*(?=\{)|\b\w+\??(?:\[\d+\])+(?=\{)/g;
  return literal.replace(typeOrString, (match) => (match.startsWith('"') ? match : ""));
}

/** @param {string} literal @returns {string} `literal` without collection and enum type names. */
function abbreviate(literal) {
  const qualifierOrString = /"(?:[^"\\]|\\.)*"|\b[A-Z]\w*\.(?=[A-Za-z_])/g;
  return stripTypes(literal).replace(qualifierOrString, (match) =>
    match.startsWith('"') ? match : "",
  );
}

/** @param {number} count @param {string} noun */
function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
