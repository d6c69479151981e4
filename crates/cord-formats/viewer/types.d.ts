// The data that `cord_formats::html::write` embeds in a page, and the viewer's shared types.

interface PageData {
  machine: string;
  summary: string[];
  /** The counts of the whole graph. A page may include only part of it. */
  stateCount: number;
  stepCount: number;
  initial: number[];
  /** By state: its number in the whole graph, its flag bits, and its name if states have names. */
  numbers: number[];
  flags: number[];
  names: string[];
  /** By state: the exclusive end index of its steps. */
  ends: number[];
  /** By step. The target is -1 if the page omits that state. */
  stepLabels: number[];
  targets: number[];
  labels: Label[];
  /** The name and description of each requirement. */
  requirements: [string, string][];
  /** The source location of each label, with the text of that line. */
  quotations: [string, string][];
  /** Variables and probes. */
  columns: { name: string; probe: boolean }[];
  /** A column and a literal. */
  cells: [number, string][];
  /** By state: its cells. */
  contents: number[][];
  highlights: PathHighlight[];
  /** The steps that a test run covered. */
  covered: number[] | null;
  /** The steps at which a test failed. */
  failed: number[];
}

interface Label {
  text: string;
  name: string;
  /** The separate captions of the call and the return. */
  halves: [string, string] | null;
  /** Equal for the returns of one call, and null for uncontrollable steps. */
  input: number | null;
  requirements: string[];
  source: string | null;
}

interface PathHighlight {
  name: string;
  verdict: string | null;
  note: string;
  start: number;
  steps: number[];
}

interface Options {
  collapse: boolean;
  merge: boolean;
  parameters: boolean;
  requirements: boolean;
  errors: boolean;
  coverage: boolean;
  /** A column, or -1. */
  group: number;
  /** The columns shown in states. */
  describe: number[];
  /** The maximum number of edges to draw, or 0 for the default. */
  size: number;
}

/** The user's navigation state. */
interface ViewState {
  start: number;
  /** The steps taken by clicking, or along a highlight. */
  walk: number[];
  highlight: PathHighlight | null;
  /** A group whose states the panel lists. */
  group: SceneNode | null;
  found: SearchResult | null;
}

interface SearchResult {
  states: Set<number>;
  labels: Set<number>;
}

interface SceneNode {
  key: string;
  /** Empty for the point between a call and its return. */
  states: number[];
  lines: string[];
  flags: number;
  initial: boolean;
  /** The number of its steps that are not drawn. */
  more: number;
}

interface SceneEdge {
  from: string;
  to: string;
  system: boolean;
  /** Each line of text, with the steps that it represents. */
  lines: Map<string, number[]>;
}

interface Scene {
  nodes: Map<string, SceneNode>;
  edges: SceneEdge[];
  notice: string;
}

interface Point {
  x: number;
  y: number;
}

interface Box extends Point {
  width: number;
  height: number;
}

interface Layout {
  setGraph(options: object): void;
  setNode(key: string, size: object): void;
  setEdge(from: string, to: string, size: object, name: string): void;
  graph(): { width: number; height: number; rankdir: string };
  nodes(): string[];
  node(key: string): Box;
  edge(from: string, to: string, name: string): Box & { points: Point[] };
}

declare const dagre: {
  graphlib: { Graph: new (options: object) => Layout };
  layout(graph: Layout): void;
};
