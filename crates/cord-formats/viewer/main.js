// Connects the controls to the drawing and the panel.

/** States show all variables by default if there are at most this many. */
const MAX_DEFAULT_VARIABLES = 4;

/** @type {ViewState} */
const view = { start: data.initial[0] ?? 0, walk: [], highlight: null, group: null, found: null };
const variables = [...data.columns.keys()].filter((column) => !data.columns[column].probe);

const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (getById(id));

/** @returns {Options} */
function readOptions() {
  const describe = input("describe").value;
  return {
    collapse: input("collapse").checked,
    merge: input("merge").checked,
    parameters: input("parameters").checked,
    requirements: input("requirements").checked,
    errors: input("errors").checked,
    coverage: input("coverage").checked && data.covered !== null,
    group: Number(input("group").value),
    describe: describe === "all" ? variables : [Number(describe)],
    size: Number(input("size").value),
  };
}

/** @param {Partial<ViewState>} change */
function navigate(change) {
  Object.assign(view, change);
  const options = readOptions();
  if (options.group < 0) view.group = null;
  const scene = buildScene(options, view);
  input("highlight").value = `${view.highlight ? data.highlights.indexOf(view.highlight) : -1}`;
  input("collapse").disabled =
    input("merge").disabled =
    input("describe").disabled =
      options.group >= 0;
  getById("notice").textContent = scene.notice;
  getById("notice").hidden = scene.notice === "";
  getById("coverage-key").hidden = !options.coverage;
  drawScene(scene, options, view, { node: onNodeClick, steps: onStepsClick });
  renderPanel(view, navigate);
}

/** @param {SceneNode} node */
function onNodeClick(node) {
  if (readOptions().group >= 0) return navigate({ group: node });
  const [state] = node.states;
  if (state === undefined || state === getCurrentState(view)) return;
  const step = getSteps(getCurrentState(view)).find(
    (candidate) => data.targets[candidate] === state,
  );
  navigate(step === undefined ? findShortestWalk(state) : { walk: [...view.walk, step] });
}

/** @param {number[]} steps The steps that one line of an edge label represents. */
function onStepsClick(steps) {
  const step = steps.find((candidate) => sources[candidate] === getCurrentState(view));
  navigate(step === undefined ? findWalkToStep(steps[0]) : { walk: [...view.walk, step] });
}

/** @param {string} id @param {[string, string | number][]} choices */
function addOptions(id, choices) {
  for (const [text, value] of choices) getById(id).append(new Option(text, `${value}`));
}

function initialize() {
  document.title = getById("machine").textContent = data.machine;
  getById("counts").textContent =
    `${formatCount(data.stateCount, "state")}, ${formatCount(data.stepCount, "step")}`;
  const probesFirst = [...data.columns.entries()].sort(
    ([, first], [, second]) => Number(second.probe) - Number(first.probe),
  );
  /** @type {[string, number][]} */
  const columns = probesFirst.map(([column, { name, probe }]) => [
    probe ? `${name} (probe)` : name,
    column,
  ]);
  addOptions("group", [["nothing", -1], ...columns]);
  addOptions("describe", [["only the name", -1], ["all variables", "all"], ...columns]);
  if (variables.length <= MAX_DEFAULT_VARIABLES) input("describe").value = "all";
  addOptions("highlight", [["nothing", -1]]);
  addOptions(
    "highlight",
    data.highlights.map(({ name, verdict }, index) => [
      verdict ? `${verdict}: ${name}` : name,
      index,
    ]),
  );
  getById("highlighting").hidden = data.highlights.length === 0;
  getById("covering").hidden = data.covered === null;
  input("errors").disabled = !data.flags.some((flags) => flags & ERROR);
  if (data.ends.length === 0) {
    getById("notice").textContent = "The graph has no states.";
    return;
  }

  for (const control of document.querySelectorAll("nav input, nav select, #coverage")) {
    control.addEventListener("change", () => navigate({}));
  }
  getById("highlight").addEventListener("change", () => {
    const highlight = data.highlights[Number(input("highlight").value)];
    navigate(highlight ? openHighlight(highlight) : { highlight: null });
  });
  let debounceTimer = 0;
  getById("search").addEventListener("input", () => {
    clearTimeout(debounceTimer);
    const query = input("search").value.trim();
    debounceTimer = setTimeout(
      () => navigate({ found: query === "" ? null : searchGraph(query) }),
      150,
    );
  });
  addCameraListeners();
  // A report opens on its summary, and any other page on its first failure.
  const failure = data.highlights.find(isFailure);
  navigate(failure && data.covered === null ? openHighlight(failure) : {});
}

initialize();
