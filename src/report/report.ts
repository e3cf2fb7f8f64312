import type { GraphfoldError } from "../util/errors.js";
import { at, sum } from "../util/lists.js";
import type { Progress } from "../util/progress.js";
import { CHANGE_COLUMNS, COUNT_COLUMNS, hasChanges, type Run, tableRows } from "../util/runs.js";
import { figure, shortened, size } from "../util/wording.js";
import { chunkCharts, memoryChart, phaseChart } from "./charts.js";
import { type Html, html, page, section, table } from "./page.js";
import { schemaDrawing } from "./schema.js";
import { adviceFor, serverShare } from "./time.js";

export type Ending = { target?: string; failure?: GraphfoldError; examples?: Record<string, string[]> };

interface ReportFacts extends Ending {
  input: string;
  mode: string;
  progress: Progress;
  /** Empty, where the load failed before the input was counted. */
  runs: Run[];
  /** The first rows of rejects.csv. */
  rejects: string[][];
}

const MOST_RUNS = 100;

const list = (lines: string[]): Html => html`<ul>${lines.map((line) => html`<li>${line}</li>`)}</ul>`;
const aside = (text: string): Html => html`<p class="faint">${text}</p>`;

function headline({ chunks, retries, serverMemory }: Progress, runs: Run[], seconds: number): Html {
  // A load that failed has no counts of what it wrote, only its chunks.
  const written = sum(runs.map((run) => run.written)) || sum(chunks.map((c) => (c.phase === "survey" ? 0 : c.rows)));
  const latencies = chunks.map(({ ms }) => ms).sort((a, b) => a - b);
  const percentile = (share: number): string | false =>
    chunks.length > 0 && `${figure(at(latencies, Math.floor(share * (chunks.length - 1))))} ms`;
  const figures = Object.entries({
    "rows written": figure(written),
    seconds: seconds.toFixed(1),
    "rows per second": figure(written / seconds),
    retries: figure(retries),
    "median chunk": percentile(0.5),
    "99th percentile": percentile(0.99),
    "peak server memory": serverMemory && size(serverMemory.peak),
  }).map(([label, value]) => value && html`<div><b>${value}</b><span class="faint">${label}</span></div>`);
  return html`<section class="wide figures">${figures}</section>`;
}

export function renderReport({ input, mode, progress, runs, rejects, target, failure, examples }: ReportFacts): string {
  const { chunks, notices, memorySamples } = progress;
  const seconds = progress.seconds();
  const waiting = Math.round(100 * serverShare(seconds, chunks));
  const counts = [
    table(["", ...COUNT_COLUMNS], tableRows(runs, MOST_RUNS), "numbers"),
    runs.length > MOST_RUNS && aside("These are the largest. counts.json has all."),
  ];
  const time = [
    !failure && adviceFor(seconds, chunks, progress.retries).map((line) => html`<p>${line}</p>`),
    html`<p>${figure(waiting)}% waiting on the database, and ${figure(100 - waiting)}% in the loader.</p>`,
    memorySamples.length === 0 && aside("Server memory is charted for Memgraph, the only target that reports it."),
  ];
  const rows = rejects.map(([file, line, ...rest]) => [`${file}:${line}`, ...rest.map((text) => shortened(text, 300))]);
  const ending = failure?.status === "mismatch" ? "does not match" : (failure?.status ?? "finished");
  return page(
    `graphfold: ${examples ? "dry run" : "load"} ${ending}`,
    [input, target && `into ${target}`, mode, new Date().toUTCString()].filter(Boolean).join(" · "),
    [
      failure && section("What went wrong", html`<pre>${failure.message}</pre>`),
      headline(progress, runs, seconds.total),

      runs.length > 0 && section("Counts", counts),
      (examples !== undefined || hasChanges(runs)) &&
        section(examples ? "What would change" : "Changes", [
          table(["", ...CHANGE_COLUMNS], tableRows(runs, MOST_RUNS, CHANGE_COLUMNS), "numbers"),
          list(Object.entries(examples ?? {}).flatMap(([how, lines]) => lines.map((line) => `${how}: ${line}`))),
        ]),
      section("What limited it", time),
      schemaDrawing(runs),
      phaseChart(seconds, chunks),
      chunks.length > 0 && chunkCharts(seconds, chunks),
      memorySamples.length > 0 && memoryChart(memorySamples),
      rows.length > 0 && section("First rejects", table(["place", "reason", "detail", "record"], rows)),
      notices.length > 0 && section("Notes", list(notices)),
    ],
  );
}
