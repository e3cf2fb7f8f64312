import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { RdfMapping } from "../../plan/plan.js";
import { compressionOf, extensionOf } from "../../sources/bytes.js";
import { readRange } from "../../staging/files.js";
import { GraphfoldError } from "../../util/errors.js";
import { sum } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { mapAtOnce } from "../../util/schedule.js";
import type { RunTask } from "./rdfthreads.js";
import type { Parsed, ParseTask } from "./triples.js";

export interface ReadingContext {
  mapping: RdfMapping;
  /** Of each file's contents. */
  digests: string[];
  folder: string;
  progress: Progress;
}

export type ReadPart = Parsed & Pick<ParseTask, "task" | "stem">;

export const PART_BYTES = 16 << 20;
const PARTITION_BYTES = 16 << 20;
const MOST_PARTITIONS = 4096;

const HEAD_BYTES = 1 << 20;
const DIRECTIVES = /^(?:[ \t]*(?:(?:@?(?:prefix|base)\b[^<\n]*<[^>\n]*>[ \t]*(?:\.[ \t]*)?)?(?:#.*)?)\r?\n)*/i;
const [LINE_END, STATEMENT_END] = [/\n/, /\.[ \t]*\r?\n/];

type Parse = (part?: ParseTask["part"], within?: ParseTask["within"]) => Promise<ReadPart>;

async function after(path: string, start: number, ending: RegExp): Promise<number> {
  let offset = start;
  for await (const text of createReadStream(path, { start, encoding: "latin1" }) as AsyncIterable<string>) {
    const found = ending.exec(text);
    if (found) return offset + found.index + found[0].length;
    offset += text.length;
  }
  return offset;
}

async function split(
  path: string,
  first: number,
  size: number,
  ending: RegExp,
): Promise<Required<ParseTask>["part"][]> {
  const parts = [];
  for (let start = first, end = 0; start < size; start = end) {
    end = start + PART_BYTES < size ? await after(path, start + PART_BYTES, ending) : size;
    parts.push({ start, end });
  }
  return parts;
}

/**
 * Cuts Turtle where statements seem to end, and gives each part the directives at the file's head. If each part parses
 * to its end, each began where a statement does, so the split was right.
 */
async function parseInStatements(path: string, size: number, parse: Parse): Promise<ReadPart[]> {
  const first = readRange(path, 0, Math.min(size, HEAD_BYTES));
  const headBytes = DIRECTIVES.exec(first.toString("latin1"))?.[0].length ?? 0;
  const [head, parts] = [first.toString("utf8", 0, headBytes), await split(path, headBytes, size, STATEMENT_END)];
  if (parts.length < 2 || !isUtf8(first.subarray(0, headBytes))) return [await parse()];
  const tries = await mapAtOnce(parts, parts.length, (part) => parse(part, { head, anonymous: 0 }));
  // Anonymous nodes are numbered through the file, so a part that has some is read again with its first number.
  let before = 0;
  return Promise.all(
    tries.map((tried, index) => {
      const anonymous = before;
      before += tried.anonymous ?? 0;
      return anonymous > 0 && tried.anonymous ? parse(parts[index], { head, anonymous }) : tried;
    }),
  );
}

/**
 * Turtle is first read as lines. If all are N-Triples, no prefix, long string or open statement can have changed
 * their meaning, so the split was right. Otherwise it is read again in statements, or failing that as one document.
 */
async function parseFile(path: string, size: number, parse: Parse): Promise<ReadPart[]> {
  if (size === 0) return [await parse()];
  const parts = await Promise.all((await split(path, 0, size, LINE_END)).map((part) => parse(part)));
  if (!parts.some(({ needsTurtle }) => needsTurtle)) return parts;
  const isLineBased =
    parts.every(({ needsTurtle }) => needsTurtle !== "surely") &&
    sum(parts.map(({ triples, rejected }) => triples - rejected)) > 0;
  const unlessRefused = (instead: () => Promise<ReadPart[]> | ReadPart[]) => (error: unknown) =>
    error instanceof GraphfoldError ? instead() : Promise.reject(error);
  const whole = (): Promise<ReadPart[]> => parse().then((all) => [all]);
  const parsing = parts.length > 1 ? parseInStatements(path, size, parse).catch(unlessRefused(whole)) : whole();
  return isLineBased ? parsing.catch(unlessRefused(() => parts)) : parsing;
}

/** Parses all files, and the parts of each, at once. Gives each file's parts, in order. */
export async function parseFiles(
  context: ReadingContext,
  run: RunTask,
): Promise<{ files: ReadPart[][]; partitions: number }> {
  const { mapping, digests, folder, progress } = context;
  const { files, ...options } = mapping;
  const unpacked = await Promise.all(
    files.map(async (file, index) => {
      const path = compressionOf(file) === "none" ? file.path : join(folder, `${index}.plain`);
      if (path !== file.path) await run("unpack", { file, out: path });
      return { file, path, size: (await stat(path)).size };
    }),
  );
  const partitions = Math.min(
    MOST_PARTITIONS,
    Math.ceil((sum(unpacked.map(({ size }) => size)) + 1) / PARTITION_BYTES),
  );
  let tasks = 0;
  const copies = new Map<string | undefined, number>();
  const parsing = unpacked.map(({ file, path, size }, index) => {
    const identicalFiles = copies.get(digests[index]) ?? 0;
    copies.set(digests[index], identicalFiles + 1);
    const ending = extensionOf(file);
    const common = {
      ...options,
      file: { ...file, path, isUnpacked: true },
      base: file.remote?.url ?? pathToFileURL(file.path).href,
      grammar: ending.startsWith("t") ? "Turtle" : ending.startsWith("nq") ? "N-Quads" : "N-Triples",
      partitions,
      scope: createHash("sha256").update(`${digests[index]} ${identicalFiles}`).digest("hex").slice(0, 12),
    } as const;
    return parseFile(path, size, async (part, within) => {
      const own = { task: tasks, stem: join(folder, `${tasks++}`) };
      const parsed = await run("parse", { ...common, ...own, part, within });
      if (!parsed.needsTurtle && !within?.anonymous) progress.advance(parsed.triples);
      return { ...parsed, ...own };
    });
  });
  return { files: await Promise.all(parsing), partitions };
}
