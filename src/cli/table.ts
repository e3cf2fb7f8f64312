import { join } from "node:path";
import type { RunType, Summary } from "../index.js";
import { at } from "../lists.js";
import { counted, figure, shortened, size } from "../wording.js";

const COLUMNS = ["read", "skipped", "rejected", "duplicates", "folded", "written", "verified"] as const;
const MOST_ROWS = 40;

function nameOf(type: RunType): string {
  if (type.kind === "vertex") return type.name;
  const [source, target, relation] = type.edge_id;
  return `(${source})-[${relation}]->(${target})`;
}

export function aligned(rows: string[][]): string[] {
  const widths = at(rows, 0).map((_, column) => Math.max(...rows.map((row) => at(row, column).length)));
  const pad = (cell: string, column: number): string => cell[column === 0 ? "padEnd" : "padStart"](at(widths, column));
  return rows.map((row) => row.map(pad).join("  "));
}

export function closingTable({ runs, seconds, server, rejected, retries, resumed, stagingDir }: Summary): string {
  const columns = server ? COLUMNS : COLUMNS.slice(0, -2);
  const largest = new Set(runs.toSorted((a, b) => b.read - a.read).slice(0, MOST_ROWS));
  const rows = runs
    .filter((run) => largest.has(run))
    .map((run) => [
      shortened(nameOf(run.type)).replace(/\p{Cc}/gu, " "),
      ...columns.map((column) => figure(run[column])),
    ]);
  const { total, ...phases } = seconds;
  const spent = Object.entries(phases).flatMap(([phase, time]) => (time >= 0.05 ? `${phase} ${time.toFixed(1)}` : []));
  const { memory } = server ?? {};
  const lines = [
    ...aligned([["", ...columns], ...rows]),
    runs.length > MOST_ROWS &&
      `… and ${figure(runs.length - MOST_ROWS)} smaller ones, in ${join(stagingDir, "counts.json")}`,
    "",
    `${resumed ? "Resumed and finished" : "Finished"} in ${total.toFixed(1)} s${spent.length > 0 ? ` (${spent.join(", ")})` : ""}.`,
    server &&
      `${server.name} ${server.version}${server.storageMode ? `, ${server.storageMode}` : ""}. Retries: ${figure(retries)}.`,
    memory &&
      `Server memory: ${size(memory.resident)}, peak ${size(memory.peak)}${memory.limit ? `, limit ${size(memory.limit)}` : ""}.`,
    rejected > 0 && `${counted(rejected, "record")} rejected: see ${join(stagingDir, "rejects.csv")}.`,
  ];
  return lines.filter((line) => typeof line === "string").join("\n");
}
