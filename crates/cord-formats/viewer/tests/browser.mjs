// Drives pages that the real cordc wrote, in headless Chromium. CORDC names the binary, and
// CHROMIUM the browser if it is not `chromium` on PATH.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, afterEach, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const script = fileURLToPath(new URL("pages.cord", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "cordc-viewer-"));
const onPath = (process.env.PATH ?? "").split(delimiter).map((path) => join(path, "chromium"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const context = await browser.newContext({ offline: true, viewport: { width: 1400, height: 900 } });
/** @type {string[]} Errors, dialogs and requests, of which a page must cause none. */
const mishaps = [];

afterEach(() => assert.deepEqual(mishaps.splice(0), []));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** @param {number} status @param {string[]} words */
function cordc(status, ...words) {
  const run = spawnSync(process.env.CORDC ?? "cordc", words, { cwd: folder, encoding: "utf8" });
  assert.equal(run.status, status, `${run.error ?? ""}${run.stdout}${run.stderr}`);
}

async function open() {
  const page = await context.newPage();
  const address = pathToFileURL(join(folder, "page.html")).href;
  page.on("pageerror", (error) => mishaps.push(`${error.stack}`));
  page.on("dialog", (dialog) => mishaps.push(dialog.message()));
  page.on("request", (request) => request.url() === address || mishaps.push(request.url()));
  await page.goto(address);
  const texts = (/** @type {string} */ selector) => page.locator(selector).allTextContents();
  const count = (/** @type {string} */ selector) => page.locator(selector).count();
  return { page, texts, count };
}

/** @param {string} machine @param {string[]} more */
function explore(machine, more = [], status = 0) {
  cordc(status, "explore", script, "-m", machine, "--format", "html", "-o", "page.html", ...more);
  return open();
}

/** @param {string[]} more Runs the suite against a tank that reads one too many when it holds two. */
function testFaultyTank(...more) {
  const adapter = `
    let level = 0;
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { op, action } = JSON.parse(line);
      level = op === "reset" || action === "Drain" ? 0 : level + (action === "Fill" ? 1 : 0);
      if (action === "Fill" && level === 2) console.log('{"event":"Full","args":[]}');
      const ok = action === "Read" ? (level === 2 ? 3 : level) : null;
      console.log(JSON.stringify({ ok, settled: true }));
    });`;
  writeFileSync(join(folder, "adapter.cjs"), adapter);
  cordc(1, "test", script, ...more, "--", process.execPath, "adapter.cjs");
}

test("clicking steps through the model and shows what changed", async () => {
  const { page, texts, count } = await explore("Tank");
  assert.deepEqual(
    [await count(".node"), await count(".node.accepting"), await count(".entry")],
    [4, 3, 1],
  );
  assert.deepEqual(await texts(".edge.system tspan"), ["event Full"]);
  await page.locator(".edge.next .step", { hasText: "Fill" }).click();
  assert.deepEqual(await texts("#panel .changed td"), ["level", "01"]);
  assert.match((await texts(".taken")).join(), /Filling: Fill raises the level.*pages\.cord:\d+/);
  assert.deepEqual(await texts(".taken code"), ["rule Fill()"]);
  await page.locator(".next .row", { hasText: "Fill" }).click();
  assert.match((await texts(".state")).join(), /not accepting/);
  await page.locator(".walk .row").first().click();
  assert.deepEqual(await texts(".state"), ["S0: initial, accepting"]);
  await page.locator(".node", { hasText: "S3" }).click();
  assert.equal(await count(".walk .row"), 4);
});

test("it pans, zooms and searches", async () => {
  const { page, texts } = await explore("Tank");
  const box = async () => (await page.locator(".node.initial").boundingBox()) ?? assert.fail();
  const before = await box();
  await page.mouse.move(20, 400);
  await page.mouse.down();
  await page.mouse.move(80, 430, { steps: 3 });
  await page.mouse.up();
  assert.equal(Math.round((await box()).x - before.x), 60);
  await page.click("#zoom-in");
  assert.ok((await box()).width > before.width * 1.2);
  await page.fill("#search", "level = 2 && warns = false");
  await page.waitForSelector(".node.found");
  assert.deepEqual(await texts(".node.found .name"), ["S3"]);
  await page.fill("#search", "filling");
  await page.waitForSelector(".step.found");
  assert.deepEqual(await texts("h2.found"), ["0 states and 2 steps match"]);
});

test("each view changes the drawing", async () => {
  const { page, texts, count } = await explore("Tank");
  const arrows = await count(".edge path");
  await page.uncheck("#merge");
  assert.deepEqual([arrows, await count(".edge path")], [8, 9]);
  await page.uncheck("#collapse");
  assert.equal(await count(".node.inside"), 8);
  assert.ok((await texts(".edge.system tspan")).includes("return Read / 2"));
  await page.check("#collapse");
  await page.check("#requirements");
  await page.uncheck("#parameters");
  assert.deepEqual(
    new Set(await texts(".step title")),
    new Set(["Fill [Filling]", "Drain", "Read", "Full"]),
  );
  await page.selectOption("#describe", { label: "Brimming (probe)" });
  assert.deepEqual(await texts(".node.initial .detail"), ["Brimming = false"]);
  await page.selectOption("#group", { label: "Brimming (probe)" });
  assert.deepEqual(await texts(".node text"), [
    "Brimming = false",
    "2 states",
    "Brimming = true",
    "2 states",
  ]);
  await page.locator(".node").last().click();
  assert.equal(await count(".results .row"), 2);
});

test("a counterexample opens highlighted, and other paths can be hidden", async () => {
  const { page, texts, count } = await explore("Checked", [], 1);
  assert.deepEqual(await texts(".step.marked tspan"), ["Fill", "Drain"]);
  assert.equal(await count(".node.error.current polygon"), 1);
  assert.match((await texts(".note")).join(), /pages\.cord:36: /);
  const all = await count(".node");
  await page.check("#errors");
  assert.deepEqual([all, await count(".node")], [4, 3]);
});

test("no arrow runs behind a state, and what a next step changes stands out", async () => {
  const { page, texts } = await explore("Large");
  await page.selectOption("#size", "100");
  const hidden = await page.evaluate(() => {
    const boxes = Array.from(document.querySelectorAll(".node rect.shape"), (shape) =>
      /** @type {SVGRectElement} */ (shape).getBBox(),
    );
    const points = Array.from(document.querySelectorAll(".edge path")).flatMap((element) => {
      const path = /** @type {SVGPathElement} */ (element);
      const length = path.getTotalLength();
      return Array.from({ length: 50 }, (_, part) => path.getPointAtLength((length * part) / 50));
    });
    const isBehind = (/** @type {DOMPoint} */ { x, y }) =>
      boxes.some(
        (box) =>
          x > box.x + 1 && x < box.x + box.width - 1 && y > box.y + 1 && y < box.y + box.height - 1,
      );
    return { points: points.length, behind: points.filter(isBehind).length };
  });
  assert.ok(hidden.points > 4000);
  assert.equal(hidden.behind, 0);
  assert.equal((await texts(".detail.changed")).length, 5);
});

test("a cut state is marked", async () => {
  const { count } = await explore("Cut");
  assert.ok((await count(".node.cut")) > 0 && (await count(".node.cut.initial")) === 0);
});

test("a test is highlighted in its model", async () => {
  const { page, count } = await explore("Tank", ["--tests", "Suite"]);
  await page.selectOption("#highlight", { index: 1 });
  assert.ok((await count(".step.marked")) > 0 && (await count(".edge.dimmed")) > 0);
});

test("a run's report shows coverage and failures, and its trace can be shown again", async () => {
  testFaultyTank("-m", "Suite", "--html", "page.html", "--traces", "traces");
  const report = await open();
  assert.match((await report.texts(".summary")).join(), /1 failed/);
  assert.deepEqual(await report.texts(".step.missed tspan"), ["○ Drain", "○ Read / 2"]);
  await report.page.click(".faults .row");
  assert.deepEqual(await report.texts(".step.marked title"), ["Fill", "Fill", "event Full"]);
  assert.deepEqual(await report.texts(".node.fault .name"), ["! S3"]);

  assert.ok((await report.texts(".node.fault .detail")).includes("level = 2"));

  const [trace] = readdirSync(join(folder, "traces"));
  const { texts } = await explore("Tank", ["--trace", join("traces", trace)]);
  assert.deepEqual(await texts(".node.fault .name"), ["! S3"]);
  assert.match((await texts(".note")).join(), /no step for `Read \/ 3`/);
});

test("walks on the fly get a report too", async () => {
  testFaultyTank("-m", "Tank", "--on-the-fly", "--seed", "1", "--html", "page.html");
  const { page, texts, count } = await open();
  await page.locator(".faults .row").first().click();
  assert.equal(await count(".node.fault"), 1);
  assert.ok((await texts(".step.missed tspan")).includes("○ Read / 2"));
});

test("a model of 100,000 states opens on a neighbourhood and says what it left out", async () => {
  const { page, texts, count } = await explore("Large");
  assert.deepEqual(await texts("#counts"), ["100,000 states, 500,000 steps"]);
  assert.match((await texts("#notice")).join(), /leaving out 99,9\d\d states/);
  assert.ok((await count(".node")) < 40);
  await page.fill("#search", "{9, 9, 9, 9, 9}");
  await page.click(".results .row");
  assert.deepEqual(await texts(".node.current .detail"), ["digits = {9, 9, 9, 9, 9}"]);
  await page.selectOption("#group", { label: "First (probe)" });
  assert.deepEqual(await texts(".node .detail"), Array(10).fill("10,000 states"));
});

test("markup in a label stays text", async () => {
  const { page, texts, count } = await explore("Hostile");
  const label = 'Say("</script><img src=x onerror=alert(1)><!--<script>")';
  await page.click(".next .row");
  assert.deepEqual(await texts(".step title"), [label]);
  assert.deepEqual(await texts(".taken pre"), [label]);
  assert.equal(await count("img"), 0);
});
