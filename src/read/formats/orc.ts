/** ORC, which chdb reads in a process of its own. It is large, so only those who need it install it. */
import { rm, symlink } from "node:fs/promises";
import type { DuckSettings } from "../../duckdb/duck.js";
import { literal, numbered, parquet } from "../../duckdb/sql.js";
import { compressionOf } from "../../sources/bytes.js";
import { Child } from "../../util/child.js";
import { GraphfoldError, messageOf, refuse } from "../../util/errors.js";
import { listed } from "../../util/wording.js";
import type { Conversion } from "./converted.js";

type Ask = (sql: string) => Promise<unknown[][]>;

const SETTINGS = `SETTINGS max_threads = 1, use_hive_partitioning = 0, enable_nullable_tuple_type = 1, schema_inference_use_cache_for_file = 0,
  input_format_orc_dictionary_as_low_cardinality = 0, output_format_parquet_compression_method = 'lz4'`;
const IDLE_MS = 200;

const escaped = (text: string, quote: string): string => quote + text.replace(/[\\'`]/g, "\\$&") + quote;

/** To start one takes longer than a part file does, so it waits a moment for the next. */
const idle = new WeakMap<DuckSettings, { child: Child; timer: NodeJS.Timeout }>();

async function withChdb<T>(settings: DuckSettings, name: string, work: (ask: Ask) => Promise<T>): Promise<T> {
  const waiting = idle.get(settings);
  idle.delete(settings);
  clearTimeout(waiting?.timer);
  const child = waiting?.child ?? new Child("orc", "chdb", settings.signal);
  try {
    if (!(await child.call<boolean>("open")))
      refuse(
        `${name} is ORC, which graphfold reads with chdb. Install that beside graphfold, at about 550 MB: npm install chdb`,
      );
    const rowsOf = (text: string): unknown[][] => text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
    const result = await work(async (sql) => rowsOf(await child.call<string>("query", `${sql} ${SETTINGS}`)));
    const end = (): void => {
      if (idle.get(settings)?.child === child) idle.delete(settings);
      void child.kill();
    };
    idle.set(settings, { child, timer: setTimeout(end, IDLE_MS) });
    return result;
  } catch (error) {
    await child.kill();
    if (error instanceof GraphfoldError || settings.signal.aborted) throw error;
    const reason = messageOf(error).replace(/^Code: \d+\. DB::Exception: |:? \(in file\/uri .*|\n.*/gs, "");
    throw new GraphfoldError(
      "rejected",
      `${name} cannot be read as ORC (${reason}). Fetch it again, or write it as Parquet.`,
    );
  }
}

interface Column {
  name: string;
  /** What chdb reads it as, what it writes of that, and SQL for the value from what it wrote. */
  type: string;
  written: string;
  restored: string;
}

/** chdb's own types would cut dates to the years 1900 to 2299, and give a zone to times that have none. */
function columnOf(name: string, type: string, index: number, hasFarTimes: boolean): Column {
  const [own, sql] = [escaped(name, "`"), `c${index}`];
  const column = { name, type, written: own, restored: sql };
  if (type === "Nullable(Date32)")
    return { ...column, type: "Nullable(Int32)", restored: `DATE '1970-01-01' + ${sql}` };
  if (/^(Array|Map)/.test(type))
    return { ...column, restored: `if(${type.startsWith("Map") ? "cardinality" : "len"}(${sql}) > 0, ${sql}, NULL)` };
  const [digits, unit, restore] = hasFarTimes ? [6, "Micro", "make_timestamp"] : [9, "Nano", "make_timestamp_ns"];
  const narrowed = type.replaceAll("DateTime64(9", `DateTime64(${digits}`);
  if (type !== "Nullable(DateTime64(9))") return { ...column, type: narrowed };
  return { name, type: narrowed, written: `toUnixTimestamp64${unit}(${own})`, restored: `${restore}(${sql})` };
}

async function writeParquet(ask: Ask, source: string, path: string, hasFarTimes: boolean): Promise<Column[]> {
  const described = await ask(`DESCRIBE file(${escaped(source, "'")}, ORC)`);
  const columns = described.map(([name, type], index) => columnOf(`${name}`, `${type}`, index, hasFarTimes));
  const structure = columns.map(({ name, type }) => `${escaped(name, "`")} ${type}`).join(", ");
  const from = `FROM file(${escaped(source, "'")}, ORC, ${escaped(structure, "'")})`;
  // chdb has one type for texts and bytes. Bytes are stored as a database's are.
  const texts = columns.filter(({ type }) => type === "Nullable(String)");
  const [invalid = []] =
    texts.length > 0
      ? await ask(`SELECT ${texts.map(({ written }) => `countIf(NOT isValidUTF8(${written}))`)} ${from}`)
      : [];
  for (const column of texts.filter((_, index) => Number(invalid[index]) > 0))
    column.written = String.raw`concat('\\x', lower(hex(${column.written})))`;
  await rm(path, { force: true });
  const values = columns.map(({ written }, index) => `${written} AS ${escaped(`column ${index}`, "`")}`);
  await ask(`INSERT INTO FUNCTION file(${escaped(path, "'")}, Parquet) SELECT ${values} ${from}`);
  return columns;
}

export const convertOrc: Conversion = async (duck, file, path) => {
  if (compressionOf(file) !== "none") refuse(`${file.name} is compressed as a whole. Unpack it.`);
  // chdb would take a file's own name for a glob.
  const [source, written] = [duck.scratchPath("source.orc"), duck.scratchPath("orc.parquet")];
  await symlink(file.path, source);
  const columns = await withChdb(duck.settings, file.name, (ask) =>
    // Nanoseconds reach only from 1678 to 2261.
    writeParquet(ask, source, written, false).catch((error: unknown) =>
      /out of range for DateTime64/.test(messageOf(error))
        ? writeParquet(ask, source, written, true)
        : Promise.reject(error),
    ),
  );
  const from = `${parquet(written)} AS file(${numbered("c", columns.length)})`;
  const named = columns.map(({ name, restored }) => `${restored} AS "${name.replaceAll('"', '""')}"`);
  await duck.run(`COPY (SELECT ${named} FROM ${from}) TO ${literal(path)} (FORMAT parquet)`);
  const emptied: string[] = [];
  for (const { name, type, restored } of columns)
    if (/^(Array|Map)/.test(type) && (await duck.number(`SELECT count(*) - count(${restored}) FROM ${from}`)) > 0)
      emptied.push(name);
  await rm(written);
  return emptied.length > 0
    ? [`In ORC, an empty ${listed(emptied)} cannot be told from a missing one, so neither is stored.`]
    : [];
};
