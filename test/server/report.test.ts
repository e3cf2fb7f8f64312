import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { load } from "../../src/index.js";
import { single } from "../support/folded.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, findProgram, project } from "../support/project.js";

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

async function opened(stagingDir) {
  const browser = await chromium.launch({ executablePath, args: QUIET });
  onTestFinished(() => browser.close());
  const [page, troubles] = [await browser.newPage(), []];
  for (const event of ["pageerror", "dialog", "console"]) page.on(event, (trouble) => troubles.push(trouble));
  page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
  await page.goto(pathToFileURL(join(stagingDir, "report.html")).href);
  const drawn = await page.$$eval("canvas", (all) =>
    all
      .filter((canvas) => Chart.getChart(canvas).data.datasets.some(({ data }) => data.length > 0))
      .map(({ ariaLabel }) => ariaLabel),
  );
  return { text: await page.innerText("body"), drawn, troubles };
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

  test("of a failed load says why", async () => {
    const { manifest, stagingDir } = project({ "rows.csv": rows }, single(["id:INT"]));
    await failureOf(load(manifest, { to, stagingDir }));
    expect(await opened(stagingDir)).toMatchObject({
      text: expect.stringMatching(/load rejected.*1 record rejected/s),
      troubles: [],
    });
  });
});
