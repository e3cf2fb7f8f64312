import { existsSync } from "node:fs";
import { join } from "node:path";
import stringWidth from "string-width";
import type { BenchResult, InitSummary, QueryResult, Summary } from "../index.js";
import { at } from "../util/lists.js";
import { describeMemory } from "../util/progress.js";
import { CHANGE_COLUMNS, COUNT_COLUMNS, hasChanges, tableRows } from "../util/runs.js";
import { counted, figure, printable } from "../util/wording.js";

const MOST_ROWS = 40;

/** A longer cell sticks out of its column, and is not measured to its end. */
const MOST_CHARACTERS = 200;

/** Pads by the width on a terminal. The first `texts` columns are set left, and the others right. */
export function aligned(rows: string[][], texts = 1): string[] {
  const cells = rows.map((row) => row.map((text) => ({ text, width: stringWidth(text.slice(0, MOST_CHARACTERS)) })));
  const widths = at(rows, 0).map((_, column) => cells.reduce((most, row) => Math.max(most, at(row, column).width), 0));
  const pad = ({ text, width }: { text: string; width: number }, column: number): string => {
    const gap = " ".repeat(at(widths, column) - width);
    return column < texts ? text + gap : gap + text;
  };
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}

export function queryTable({ rows }: QueryResult): string {
  const cell = (value: unknown): string => printable(typeof value === "string" ? value : JSON.stringify(value));
  const head = Object.keys(rows[0] ?? {});
  const lines = [head, ...rows.map(Object.values)].map((row) => row.map(cell));
  return rows.length > 0 ? aligned(lines, head.length).join("\n") : "No rows.";
}

function changeLines({
  runs,
  examples,
  othersDeleted: { nodes = 0, edges = 0 } = { nodes: 0, edges: 0 },
}: Summary): string[] {
  if (!examples && !hasChanges(runs)) return [];
  const others = nodes + edges > 0 ? [["other rows", "0", "0", figure(nodes + edges)]] : [];
  return [
    "",
    ...aligned([["", ...CHANGE_COLUMNS], ...tableRows(runs, MOST_ROWS, CHANGE_COLUMNS), ...others]),
    ...(examples
      ? [
          "",
          ...CHANGE_COLUMNS.flatMap((how) => examples[how].map((example) => `${how}: ${printable(example)}`)),
          "This was a dry run, so nothing was changed.",
        ]
      : []),
  ];
}

export function closingTable(summary: Summary): string {
  const { runs, seconds, server, rejected, retries, resumed, stagingDir, examples } = summary;
  const rows = [["", ...COUNT_COLUMNS], ...tableRows(runs, MOST_ROWS)].map((row) =>
    server && !examples ? row : row.slice(0, -2),
  );
  const { total, ...phases } = seconds;
  const spent = Object.entries(phases).flatMap(([phase, time]) => (time >= 0.05 ? `${phase} ${time.toFixed(1)}` : []));
  const [report, mode] = [join(stagingDir, "report.html"), server?.storageMode ? `, ${server.storageMode}` : ""];
  const lines = [
    ...aligned(rows),
    runs.length > MOST_ROWS &&
      `… and ${figure(runs.length - MOST_ROWS)} smaller ones, in ${join(stagingDir, "counts.json")}`,
    ...changeLines(summary),
    "",
    `${resumed ? "Resumed and finished" : "Finished"} in ${total.toFixed(1)} s${spent.length > 0 ? ` (${spent.join(", ")})` : ""}.`,
    server?.path && `${server.name}${server.version === "unknown" ? "" : `, ${server.version}`}: ${server.path}`,
    server && !server.path && `${server.name} ${server.version}${mode}. Retries: ${figure(retries)}.`,
    server?.memory && `Server memory: ${describeMemory(server.memory)}.`,
    server && existsSync(report) && seconds.nodes + seconds.importer > 0 && `Report: ${report}`,
    rejected > 0 && `${counted(rejected, "record")} rejected: see ${join(stagingDir, "rejects.csv")}.`,
  ];
  return lines.filter((line) => typeof line === "string").join("\n");
}

export function draftTable({ runs = [], rejected = 0 }: InitSummary): string {
  const columns = ["read", "rejected", "folded"] as const;
  const advice = rejected > 0 ? " graphfold fold names them." : "";
  return [
    ...aligned([["The draft gives", ...columns], ...tableRows(runs, MOST_ROWS, columns)]),
    `${counted(rejected, "record")} rejected.${advice}`,
  ].join("\n");
}

export function benchTable({ server, nodes, relationships, rate, rounds }: BenchResult): string {
  const rows = rounds.map((round, index) => [`${index + 1}`, round.seconds.total.toFixed(1), figure(round.rate)]);
  const graph = `${counted(nodes, "node")} and ${counted(relationships, "relationship")}`;
  return [
    ...aligned([["round", "seconds", "rows a second"], ...rows]),
    "",
    `${graph} into ${server}: ${figure(rate)} rows a second.`,
  ].join("\n");
}
