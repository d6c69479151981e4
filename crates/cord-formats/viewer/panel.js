// The side panel: search results, the highlight, the current state and its outgoing steps.

/** The maximum number of rows that a list initially shows. */
const MAX_ROWS = 100;

/** @param {ViewState} view @param {(change: Partial<ViewState>) => void} navigate */
function renderPanel(view, navigate) {
  const state = getCurrentState(view);
  const last = view.walk.at(-1);
  const parts = [
    view.found ? renderSearchResult(view.found, navigate) : [],
    view.highlight ? renderHighlight(view, view.highlight, navigate) : renderSummary(navigate),
    view.group
      ? [html("h2", "", view.group.lines.join(", ")), renderStateList(view.group.states, navigate)]
      : [],
    last === undefined ? [] : renderStep(last),
    renderState(state, last === undefined ? -1 : sources[last]),
    [
      html("h2", "", getSteps(state).length > 0 ? "Steps from here" : "No steps from here"),
      renderList("next", getSteps(state), (step) =>
        renderStepRow(
          step,
          "",
          () => data.targets[step] >= 0 && navigate({ walk: [...view.walk, step] }),
        ),
      ),
    ],
    view.highlight || last === undefined
      ? []
      : [html("h2", "", "Path to this state"), renderWalk(view, view.start, view.walk, navigate)],
  ];
  getById("panel").replaceChildren(...parts.flat());
}

/** @param {(change: Partial<ViewState>) => void} navigate */
function renderSummary(navigate) {
  const faults = data.highlights.filter(isFailure);
  if (data.summary.length + faults.length === 0) return [];
  const fault = (/** @type {PathHighlight} */ highlight) =>
    renderRow(`${highlight.verdict}: ${highlight.name}`, `${highlight.verdict}`, () =>
      navigate(openHighlight(highlight)),
    );
  return [
    html("h2", "", "Summary"),
    ...data.summary.map((line) => html("p", "summary", line)),
    renderList("faults", faults, fault),
  ];
}

/** @param {PathHighlight} highlight @returns {Partial<ViewState>} A failure opens at its last step. */
function openHighlight(highlight) {
  return { highlight, start: highlight.start, walk: isFailure(highlight) ? highlight.steps : [] };
}

/** @param {ViewState} view @param {PathHighlight} highlight @param {(change: Partial<ViewState>) => void} navigate */
function renderHighlight(view, highlight, navigate) {
  return [
    html(
      "h2",
      highlight.verdict ?? "",
      [highlight.verdict, highlight.name].filter(Boolean).join(": "),
    ),
    html("pre", "note", highlight.note),
    renderWalk(view, highlight.start, highlight.steps, navigate),
  ];
}

/** @param {ViewState} view @param {number} start @param {number[]} steps @param {(change: Partial<ViewState>) => void} navigate */
function renderWalk(view, start, steps, navigate) {
  const first = Math.max(0, Math.min(view.walk.length - 10, steps.length - 20));
  const rows = steps.slice(first, first + 20).map((step, offset) => {
    const length = first + offset + 1;
    const element = renderStepRow(step, `${length}. `, () =>
      navigate({ start, walk: steps.slice(0, length) }),
    );
    element.classList.toggle("current", length === view.walk.length && step === view.walk.at(-1));
    return element;
  });
  const origin = renderRow(
    `start at ${getName(start)}`,
    view.walk.length === 0 ? "current" : "",
    () => navigate({ start, walk: [] }),
  );
  const rest =
    rows.length < steps.length
      ? [html("p", "faint", `of ${formatCount(steps.length, "step")}`)]
      : [];
  return html("div", "walk", origin, ...rows, ...rest);
}

/** @param {number} step */
function renderStep(step) {
  const { text, requirements, source } = getLabel(step);
  const ran = coveredSteps.has(step) ? "The run took this step." : "The run never took this step.";
  const texts = new Map(data.requirements);
  const facts = [
    data.covered && (failedSteps.has(step) ? "A test failed at this step." : ran),
    ...requirements.map((name) => [`Captures ${name}`, texts.get(name)].filter(Boolean).join(": ")),
    source && `From ${source}`,
  ];
  const quotation = data.quotations.find(([line]) => line === source)?.[1];
  const lines = facts.flatMap((fact) => (fact ? [html("p", "", fact)] : []));
  return [
    html("h2", "", `Step from ${getName(sources[step])}`),
    html("div", "taken", html("pre", "", text), ...lines, html("code", "faint", quotation ?? "")),
  ];
}

/** @param {number} state @param {number} previous The source of the last step, or -1. */
function renderState(state, previous) {
  const flags = data.flags[state];
  const kinds = [
    initialStates.has(state) && "initial",
    flags & ACCEPTING ? "accepting" : "not accepting",
    flags & ERROR && "error",
    flags & CUT && "cut by a bound",
  ];
  const previousValues = getValues(previous);
  const rows = [...getValues(state)].map(([column, literal]) => {
    const { name, probe } = data.columns[column];
    const oldLiteral = previousValues.get(column) ?? literal;
    const value = html(
      "td",
      "",
      ...(oldLiteral === literal ? [] : [html("del", "", abbreviate(oldLiteral))]),
      abbreviate(literal),
    );
    return html(
      "tr",
      oldLiteral === literal ? "" : "changed",
      html("td", probe ? "faint" : "", name),
      value,
    );
  });
  return [
    html("h2", "state", `${getName(state)}: ${kinds.filter(Boolean).join(", ")}`),
    html("table", "", ...rows),
  ];
}

/** @param {SearchResult} found @param {(change: Partial<ViewState>) => void} navigate */
function renderSearchResult(found, navigate) {
  const steps = [...data.targets.keys()].filter(
    (step) => found.labels.has(data.stepLabels[step]) && data.targets[step] >= 0,
  );
  const renderItem = (/** @type {number} */ step) =>
    renderStepRow(step, `${getName(sources[step])}: `, () => navigate(findWalkToStep(step)));
  return [
    html(
      "h2",
      "found",
      `${formatCount(found.states.size, "state")} and ${formatCount(steps.length, "step")} match`,
    ),
    renderStateList([...found.states], navigate),
    renderList("results", steps, renderItem, 15),
  ];
}

/** @param {number} step @returns {Partial<ViewState>} */
function findWalkToStep(step) {
  const { start, walk } = findShortestWalk(sources[step]);
  return { start, walk: [...walk, step] };
}

/** @param {number[]} states @param {(change: Partial<ViewState>) => void} navigate */
function renderStateList(states, navigate) {
  const renderItem = (/** @type {number} */ state) => {
    const values = [...getValues(state).values()].map(abbreviate).join(" ");
    return renderRow(truncateText(`${getName(state)} ${values}`), "", () =>
      navigate(findShortestWalk(state)),
    );
  };
  return renderList("results", states, renderItem, 15);
}

/** @template T @param {string} className @param {T[]} items @param {(item: T) => HTMLElement} renderItem */
function renderList(className, items, renderItem, limit = MAX_ROWS) {
  const element = html("div", className, ...items.slice(0, limit).map((item) => renderItem(item)));
  if (items.length > limit) {
    const more = () =>
      element.replaceWith(renderList(className, items, renderItem, limit + MAX_ROWS));
    element.append(
      renderRow(`and ${(items.length - limit).toLocaleString("en")} more`, "faint", more),
    );
  }
  return element;
}

/** @param {number} step @param {string} prefix @param {() => void} onClick */
function renderStepRow(step, prefix, onClick) {
  const { text, input } = getLabel(step);
  const mark = data.covered ? getCoverageMark([step]) : "";
  return renderRow(
    `${prefix}${mark}${stripTypes(text)} → ${getName(data.targets[step])}`,
    input === null ? "system" : "",
    onClick,
  );
}

/** @param {string} text @param {string} className @param {() => void} onClick */
function renderRow(text, className, onClick) {
  const element = html("button", `row ${className}`, text);
  element.addEventListener("click", onClick);
  return element;
}
