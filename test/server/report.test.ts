import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { load } from "../../src/index.js";
import { single } from "../support/folded.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, findProgram, project, ROOT } from "../support/project.js";

const executablePath = findProgram("chromium") ?? findProgram("google-chrome");
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const MARKUP = "</script><img src=x onerror=alert(1)>";

startEachTestEmpty();

async function opened(stagingDir, view) {
  const browser = await chromium.launch({ executablePath, args: QUIET });
  onTestFinished(() => browser.close());
  const [page, troubles] = [await browser.newPage(view), []];
  for (const event of ["pageerror", "dialog", "console"]) page.on(event, (trouble) => troubles.push(trouble));
  page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
  await page.goto(pathToFileURL(join(stagingDir, "report.html")).href);
  const drawn = await page.$$eval("canvas", (all) =>
    all
      .filter((canvas) => Chart.getChart(canvas).data.datasets.some(({ data }) => data.length > 0))
      .map(({ ariaLabel }) => ariaLabel),
  );
  return { text: await page.innerText("body"), drawn, troubles, page };
}

// CI installs a browser, so there its lack is a failure.
describe.skipIf(!executablePath && !process.env.CI)("in a browser, the report", () => {
  const rows = `id\n${Array.from({ length: 1200 }, (_, id) => `${id}\n`).join("")}${MARKUP}\n`;

  test("of a finished load has its counts, charts and rejects, and fetches nothing", async () => {
    const { manifest, stagingDir } = project({ "rows.csv": rows }, single(["id:INT"]));
    await load(manifest, { to, stagingDir, maxRejects: 1, chunkSize: 100 });
    const { text, drawn, troubles } = await opened(stagingDir);
    expect([drawn, troubles]).toEqual([["Time per phase", "Rows per second", "Chunk latency"], []]);
    expect(text).toMatch(
      /load finished.*retries.*P\t1,201\t0\t1\t0\t1,200\t1,200\t1,200.*waiting on the database.*rows\.csv:1202/s,
    );
    expect(text).toContain(MARKUP);
  });

  test("names its input and mode, and draws the schema, also on a dark and narrow screen", async () => {
    const { stagingDir } = project();
    await load(join(ROOT, "examples/library/manifest.yaml"), { to, stagingDir, replace: true });
    const { text, page } = await opened(stagingDir, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
    expect(text).toMatch(/works\.csv.* · into Neo4j .* · --replace · .*What limited it/s);
    const drawing = await page.$eval("svg", (svg) => ({
      text: svg.textContent,
      ink: getComputedStyle(svg.querySelector("text")).fill,
      overflow: document.documentElement.scrollWidth - innerWidth,
    }));
    expect(drawing).toEqual({
      text: expect.stringMatching(/work\s+\d+.*written_by \d+/s),
      ink: "rgb(255, 255, 255)",
      overflow: 0,
    });
  });

  test("of a failed load says why", async () => {
    const { manifest, stagingDir } = project({ "rows.csv": rows }, single(["id:INT"]));
    await failureOf(load(manifest, { to, stagingDir }));
    expect(await opened(stagingDir)).toMatchObject({
      text: expect.stringMatching(/load rejected.*1 record rejected/s),
      troubles: [],
    });
  });
});
