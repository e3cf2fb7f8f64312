import { literal, unionAll } from "../duckdb/sql.js";
import type { Column, Peculiarity } from "../plan/plan.js";
import type { FoldReader, FoldTable } from "../staging/foldreader.js";
import { isPacked } from "../staging/packedrows.js";
import { refuse } from "../util/errors.js";
import { quoted } from "../util/wording.js";
import { dayText } from "../values/dates.js";
import { forEachEntry } from "../values/encoding.js";
import type { FixedType, Scalar } from "../values/types.js";

/** A value, or an item of a list, and where it is: such as `"born" of "Person"`. */
export interface FoundValue {
  text: string;
  place: string;
}

interface Source {
  owner: string;
  /** Nothing, for a MAP. */
  property?: string;
  /** For `text`, and for `map`, which holds it. */
  query: string;
}

function sourcesIn(
  { from, columns }: FoldTable,
  owner: string,
  types: FixedType[],
  isSearched: (column: Column) => boolean,
): Source[] {
  const tags = types.map((type) => type.replace("[]", String.raw`\[\]`)).join("|");
  const word = types[0]?.replace("[]", "");
  return columns.flatMap((column, index): Source | [] => {
    const [{ name: property, type }, sql] = [column, `p${index}`];
    if (isPacked(column) && !isSearched(column)) return [];
    if (types.includes(type as FixedType)) {
      const items = `(SELECT ${type.endsWith("[]") ? `unnest(${sql})` : sql} AS item FROM ${from})`;
      const text = word === "DATE" ? dayText("item") : "item::VARCHAR";
      return { owner, property, query: `SELECT ${text} AS text, '' AS map FROM ${items}` };
    }
    if (type !== "ANY" && type !== "MAP") return [];
    // A quote inside a text is escaped, so a tag cannot be mistaken. Looking for a word first spares most values the rest.
    const values = String.raw`array_to_string(regexp_extract_all(${sql}, '\["(?:${tags})",((?:"[^"]*"|[^"\]])*)', 1), ',')`;
    const select = String.raw`trim(unnest(regexp_extract_all(${values}, '"[^"]*"|[^",\[]+')), '"') AS text, ${type === "MAP" ? sql : "''"} AS map`;
    const query = `SELECT ${select} FROM ${from} WHERE contains(${sql}, '["${word}')`;
    return { owner, property: type === "MAP" ? undefined : property, query };
  });
}

/** The fold's values of one scalar type, wherever they are. The types are that one, its list, or both. */
export class ValueSearch {
  constructor(
    private readonly reader: FoldReader,
    private readonly types: FixedType[],
    /** Only values that have it are sought, so a packed column that has none is not read. */
    private readonly peculiarity?: Peculiarity,
  ) {}

  /** `condition` is SQL over `text`. */
  async find(condition: string): Promise<FoundValue | undefined> {
    for (const { owner, property, query } of await this.sources()) {
      const sql = `SELECT text, map FROM (${query}) WHERE ${condition} LIMIT 1`;
      const [found] = await this.reader.duck.rows<{ text: string; map: string }>(sql);
      if (found) return { text: found.text, place: `${quoted(property ?? this.nameIn(found))} of ${quoted(owner)}` };
    }
    return undefined;
  }

  /** Each result of this SQL over `text` once, where the condition is true. */
  async *distinct(result: string, condition: string): AsyncGenerator<string> {
    const sources = await this.sources();
    if (sources.length === 0) return;
    const all = unionAll(sources.map(({ query }) => query));
    const sql = `SELECT DISTINCT ${result} AS result FROM (${all}) WHERE ${condition}`;
    for await (const row of this.reader.duck.stream<{ result: string }>(sql)) yield row.result;
  }

  private async sources(): Promise<Source[]> {
    const { reader, types, peculiarity } = this;
    const isSearched = ({ type, holds }: Column): boolean =>
      types.includes(type as FixedType) && (!peculiarity || holds?.peculiarities.includes(peculiarity) === true);
    const { vertexSets, edgeSets } = (await reader.unpack(isSearched)).folded;
    return [
      ...vertexSets.flatMap(({ name }, set) => sourcesIn(reader.vertices(set), name, types, isSearched)),
      ...edgeSets.flatMap(({ relation }, set) => sourcesIn(reader.allEdges(set), relation, types, isSearched)),
    ];
  }

  private nameIn({ map, text }: { map: string; text: string }): string {
    let found = "";
    forEachEntry(JSON.parse(map), (name, [type, value]) => {
      if (this.types.includes(type) && [value].flat().map(String).includes(text)) found ||= name;
    });
    return found;
  }
}

export function valuesOfType(reader: FoldReader, type: Scalar, peculiarity?: Peculiarity): ValueSearch {
  return new ValueSearch(reader, [type, `${type}[]`], peculiarity);
}

/** The names of the zones that the fold's times are in. */
export async function namedZones(reader: FoldReader): Promise<string[]> {
  const zones: string[] = [];
  for await (const zone of valuesOfType(reader, "DATETIME", "named zone").distinct(
    "split_part(text, '[', 2)",
    "suffix(text, ']')",
  ))
    zones.push(zone.slice(0, -1));
  return zones;
}

export async function refuseZone(reader: FoldReader, zone: string, server: string): Promise<never> {
  const found = await valuesOfType(reader, "DATETIME", "named zone").find(`suffix(text, ${literal(`[${zone}]`)})`);
  return refuse(
    `${found?.place} has ${found?.text}, and ${server} does not know that zone. Nothing was written. Name a zone that has the same time, or give the offset.`,
  );
}
