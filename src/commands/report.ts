import { createReadStream, existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { parse } from "csv-parse";
import { filesOf } from "../plan/plan.js";
import { type Ending, renderReport } from "../report/report.js";
import type { RunContext } from "../run/context.js";
import { PRIVATE_FILE } from "../staging/directory.js";
import { readJson, writeJson } from "../staging/files.js";
import { messageOf } from "../util/errors.js";
import type { Run } from "../util/runs.js";
import { listed } from "../util/wording.js";
import { toFailure } from "./failure.js";
import type { Summary } from "./summary.js";

const REJECTS_SHOWN = 20;
const FILES_NAMED = 4;

async function firstRejects(path: string): Promise<string[][]> {
  if (!existsSync(path)) return [];
  const file = createReadStream(path);
  const rows = file.pipe(parse({ from: 2, to: REJECTS_SHOWN + 1 }));
  return rows.toArray().finally(() => file.destroy());
}

async function writeReport({ staging, progress, settings, plan }: RunContext, ending: Ending): Promise<void> {
  const way = settings.offline ? ["--offline"] : settings.via === "snapshot" ? ["--via snapshot"] : [];
  const mode = [...settings.goal.flags, ...way].join(" ") || "a first load";
  const input = listed([...new Set(filesOf(plan).map(({ name }) => name))], FILES_NAMED);
  try {
    const { runs = [] } = (await readJson<{ runs: Run[] }>(staging.path("counts"))) ?? {};
    const rejects = await firstRejects(staging.path("rejects"));
    await writeFile(staging.path("report"), renderReport({ ...ending, input, mode, progress, runs, rejects }), {
      mode: PRIVATE_FILE,
    });
  } catch (error) {
    progress.notice(`report.html could not be written: ${messageOf(error)}`);
  }
}

/** Leaves counts.json and report.html, however the load ends. */
export async function reported(run: RunContext, load: () => Promise<Summary>): Promise<Summary> {
  const summary = await load().catch(async (error: unknown) => {
    await writeReport(run, { failure: toFailure(error, run.settings.signal) });
    throw error;
  });
  await writeJson(run.staging.path("counts"), { runs: summary.runs });
  await run.staging.remove("downloads");
  await writeReport(run, { target: `${summary.server?.name} ${summary.server?.version}`, examples: summary.examples });
  return summary;
}
