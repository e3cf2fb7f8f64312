import { availableParallelism, totalmem } from "node:os";
import * as z from "zod";
import { readDbConfig } from "../plan/manifest/dbconfig.js";
import { DUPLICATE_POLICIES, type DuplicatePolicy } from "../plan/plan.js";
import type { RdfOptions } from "../plan/rdf.js";
import { TEXT_FLAGS, type TextFlags } from "../plan/textoptions.js";
import type { FilterOptions } from "../sources/filter.js";
import type { StorageOptions } from "../sources/found.js";
import type { Rows } from "../sources/rows.js";
import { checkOptions, oneOf, wholeNumber } from "../util/check.js";
import { refuse } from "../util/errors.js";
import type { ProgressEvent } from "../util/progress.js";
import { type Budget, budget } from "./budget.js";
import { type Goal, goalOf, type ModeFlags } from "./mode.js";

export interface RunOptions {
  onProgress?: (event: ProgressEvent) => void;
  /** Stops the run cleanly, with the status "interrupted". The same call resumes it. */
  signal?: AbortSignal;
}

export interface SourceOptions extends RunOptions {
  /** For `s3://` and `oss://`. */
  storage?: StorageOptions;
  /** For a database or a topic that is read. Default: GRAPHFOLD_SOURCE_PASSWORD. */
  sourcePassword?: string;
}

/** The options of text files are for a folder, and for files that hold a graph. */
export interface FoldOptions extends SourceOptions, RdfOptions, FilterOptions, TextFlags {
  /** For a graph server that is read. */
  sourceUser?: string;
  sourceDatabase?: string;
  /** By the name of a manifest's resource, its records. */
  rows?: Record<string, Rows>;
  stagingDir?: string;
  onDuplicate?: DuplicatePolicy;
  /** A share is of the records read. */
  maxRejects?: Budget;
  /** The resources to load, each as `NAME` or `NAME=PATH`. */
  only?: string[];
  /** Bytes, or a size such as "2GB". */
  memoryLimit?: number | string;
  restart?: boolean;
  /** Gets a copy of rejects.csv. */
  reportFile?: string;
  workers?: number;
}

/** What is left out comes from NEO4J_URI, NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE. */
export interface ServerOptions extends RunOptions {
  /** A Bolt URI, or the file of an embedded database. Default: `.graphfold/graph.lbug`. */
  to?: string;
  user?: string;
  password?: string;
  database?: string;
  /** A `db.yaml`, which comes between these options and the environment. */
  dbConfigPath?: string;
  /** Seconds to wait for a server that has gone away. */
  maxWait?: number;
}

export interface VerifyOptions extends FoldOptions, ServerOptions {
  chunkSize?: number;
  /** The database may hold more than the input, as after a merge. */
  merge?: boolean;
  /** What the input owns is to equal the input, deletions included, and all else stays. */
  sync?: boolean;
}

export interface LoadOptions extends VerifyOptions {
  replace?: boolean;
  /** The most rows to delete. Default: "10%" for a sync, and no limit for a merge. */
  maxDeletes?: Budget;
  /** With `sync`: also deletes what earlier loads from this staging directory wrote, and the input no longer declares. */
  prune?: boolean;
  /** Reports what would change, and changes nothing. */
  dryRun?: boolean;
  /** Lets `replace` or `sync` go ahead although a resource has no rows, or a column or a key is missing. */
  allowEmpty?: boolean;
  /** The folder of a stopped Neo4j, to fill through its files. */
  offline?: string;
  /** Who writes those files. */
  importer?: "auto" | "graphfold" | "neo4j-admin";
  verify?: "counts" | "values";
  storageMode?: "auto" | "keep";
  /** Memgraph: has the server recover a snapshot, in place of writing over Bolt. */
  via?: "bolt" | "snapshot";
  /** For a snapshot: a folder that the server can read, and after a colon its path there, if that differs. */
  serverDir?: string;
  /** Creates no constraint or index, for an account that may not. */
  noSchema?: boolean;
}

const LEAST_MEMORY = 200e6;

function toBytes(size: number | string): number {
  const [, amount, prefix = "", binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(`${size}`.toLowerCase()) ?? [];
  return Math.floor(Number(amount) * (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix) + 1 : 0));
}

const flag = z.boolean("true or false").default(false);
const text = z.string("text").optional();
const globs = z.array(z.string().min(1, "a glob"), "a list of globs").min(1, "a list of globs").optional();
const SIZE = "a size of 200MB or more, such as 2GB";
const TAGS = "language tags, such as en,de";

const schema = z.strictObject({
  stagingDir: text,
  onDuplicate: oneOf(DUPLICATE_POLICIES).default("merge"),
  maxRejects: budget.default(0),
  maxDeletes: budget.optional(),
  only: z.array(z.string(), "a list of resources").min(1, "a list of resources").optional(),
  include: globs,
  exclude: globs,
  ...TEXT_FLAGS,
  memoryLimit: z
    .union([z.number(), z.string()], SIZE)
    .transform(toBytes)
    .pipe(z.number(SIZE).min(LEAST_MEMORY, SIZE))
    // A quarter, since the server often shares the machine.
    .default(() =>
      Math.max(LEAST_MEMORY, Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 4)),
    ),
  restart: flag,
  reportFile: text,
  allowEmpty: flag,
  workers: wholeNumber(1, 256).default(() => Math.max(2, Math.min(availableParallelism(), 32))),
  chunkSize: wholeNumber(1, 1_000_000).optional(),
  to: text,
  user: text,
  password: text,
  database: text,
  dbConfigPath: text,
  sourceUser: text,
  sourcePassword: text,
  sourceDatabase: text,
  rows: z.record(z.string(), z.custom<Rows>(), "an object").default({}),
  storage: z
    .strictObject(
      { region: text, endpoint: text, accessKeyId: text, secretAccessKey: text, sessionToken: text },
      "an object",
    )
    .default({}),
  rdfTypes: oneOf(["labels", "relationships"]).optional(),
  rdfNames: oneOf(["prefixed", "local", "full"]).optional(),
  languages: z.array(z.string().regex(/^[a-z]+(-[a-z\d]+)*$/i, TAGS), TAGS).optional(),
  keepLanguageTags: flag,
  maxWait: wholeNumber(0, 86_400).default(60),
  merge: flag,
  sync: flag,
  dryRun: flag,
  prune: flag,
  replace: flag,
  offline: text,
  importer: oneOf(["auto", "graphfold", "neo4j-admin"]).default("auto"),
  verify: oneOf(["counts", "values"]).default("counts"),
  storageMode: oneOf(["auto", "keep"]).default("auto"),
  via: oneOf(["bolt", "snapshot"]).default("bolt"),
  serverDir: text,
  noSchema: flag,
  signal: z.instanceof(AbortSignal, { error: "an AbortSignal" }).default(() => new AbortController().signal),
  onProgress: z.custom<RunOptions["onProgress"]>((value) => typeof value === "function", "a function").optional(),
});

/** Options that are checked, with their defaults. */
export type Settings = Omit<z.infer<typeof schema>, keyof ModeFlags> & {
  goal: Goal;
  chunkSize: number;
  /** The same where writers never conflict. Commits cost little there, so it is the number of chunks that counts. */
  largeChunkSize: number;
};

export async function parseOptions(options: LoadOptions, verifies = false): Promise<Settings> {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const fromFile = typeof options.dbConfigPath === "string" ? await readDbConfig(options.dbConfigPath) : {};
  const checked = checkOptions(schema, { ...fromFile, ...Object.fromEntries(given) });
  const { merge, sync, replace, dryRun, prune, maxDeletes, ...settings } = checked;
  const goal = goalOf({ merge, sync, replace, dryRun, prune, maxDeletes }, settings, verifies);
  if (settings.serverDir !== undefined && settings.via !== "snapshot") refuse("--server-dir is for --via snapshot.");
  // The offline path needs /bin/sh to watch over neo4j-admin, and a flush of the folders that it renames.
  if (settings.offline && process.platform === "win32")
    refuse(
      "--offline does not run on Windows. Use WSL, or graphfold export --format neo4j-admin and the command that it prints.",
    );
  if (settings.importer !== "auto" && !settings.offline) refuse("--importer is for --offline.");
  return { ...settings, goal, chunkSize: settings.chunkSize ?? 5000, largeChunkSize: settings.chunkSize ?? 25_000 };
}
