import pg from "pg";
import { at, groupBy } from "../../../util/lists.js";
import { quoted } from "../../../util/wording.js";
import { type ForeignKey, keyAmong, type TableInfo } from "../database.js";

interface Constraint extends Required<Pick<ForeignKey, "columns" | "table" | "references" | "referencedSql">> {
  comparisons: { operator: string; suffix: string; isExact: boolean }[];
}

/** A table, a partition or a foreign table. */
interface Relation extends Pick<TableInfo, "name" | "schema" | "columns" | "required"> {
  identifier: string;
  kind: "r" | "p" | "f";
  isPartition: boolean;
  parent: string | null;
  hasChildren: boolean;
  uniqueKeys: string[][];
  constraints: Constraint[];
}

const nameOf = (table: string): string =>
  `(SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ${table})`;
const namesOf = (table: string, numbers: string): string =>
  `(SELECT json_agg(attname ORDER BY place) FROM unnest(${numbers}) WITH ORDINALITY AS k(number, place) JOIN pg_attribute ON attrelid = ${table} AND attnum = number)`;
const columnsWhere = (condition: string): string =>
  `(SELECT coalesce(json_agg(attname ORDER BY attnum), '[]') FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND ${condition})`;
const bothAre = (types: string): string => `ARRAY[own.atttypid, theirs.atttypid]::regtype[] <@ '{${types}}'`;
/** The operator, type and collation with which the server itself checks each column of a foreign key. */
const COMPARISONS = `(SELECT json_agg(json_build_object(
    'operator', format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),
    'suffix', concat((SELECT '::' || format_type(oid, -1) FROM pg_type WHERE oid = oprright AND typtype <> 'p'),
      (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = theirs.attcollation)),
    'isExact', ${["int2,int4,int8", "uuid", "date"].map(bothAre).join(" OR ")} OR ${bothAre("text,varchar")}
      AND own.attcollation = theirs.attcollation AND own.attcollation = (SELECT typcollation FROM pg_type WHERE oid = 'text'::regtype)
  ) ORDER BY place)
  FROM unnest(conkey, confkey, conpfeqop) WITH ORDINALITY AS k(own_number, their_number, operator, place)
  JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = own_number
  JOIN pg_attribute theirs ON theirs.attrelid = confrelid AND theirs.attnum = their_number
  JOIN pg_operator ON pg_operator.oid = operator)`;
const RELATIONS = `SELECT json_build_object('name', ${nameOf("t.oid")}, 'schema', s.nspname, 'identifier', t.oid::regclass::text, 'kind', relkind,
    'isPartition', relispartition, 'hasChildren', EXISTS (SELECT FROM pg_inherits WHERE inhparent = t.oid),
    'parent', (SELECT ${nameOf("inhparent")} FROM pg_inherits WHERE inhrelid = t.oid ORDER BY inhseqno LIMIT 1),
    'columns', ${columnsWhere("true")}, 'required', ${columnsWhere("attnotnull")},
    'uniqueKeys', (SELECT coalesce(json_agg(${namesOf("indrelid", "(indkey::int2[])[0:indnkeyatts - 1]")} ORDER BY indisprimary DESC, indexrelid), '[]')
      FROM pg_index WHERE indrelid = t.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL),
    'constraints', (SELECT coalesce(json_agg(json_build_object('columns', ${namesOf("conrelid", "conkey")}, 'table', ${nameOf("confrelid")},
      'references', ${namesOf("confrelid", "confkey")}, 'comparisons', ${COMPARISONS},
      'referencedSql', (SELECT CASE relkind WHEN 'r' THEN 'ONLY ' ELSE '' END FROM pg_class WHERE oid = confrelid) || confrelid::regclass::text
      ) ORDER BY conkey, conname), '[]') FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f' AND conparentid = 0))
  FROM pg_class t JOIN pg_namespace s ON s.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'f') AND nspname !~ '^(pg_|information_schema$|_timescaledb_)'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = t.oid AND deptype = 'e')
  ORDER BY ${nameOf("t.oid")}`;

class Catalog {
  private readonly byName: Map<string | null, Relation>;
  private readonly referenced: Set<string>;

  constructor(private readonly relations: Relation[]) {
    this.byName = new Map(relations.map((each) => [each.name, each]));
    this.referenced = new Set(relations.flatMap(({ constraints }) => constraints.map(({ table }) => table)));
  }

  tables(): TableInfo[] {
    const partsOf = groupBy(this.relations, ({ name }) => this.lineOf(name).at(-1));
    return this.relations.flatMap((each) => {
      const parts = partsOf.get(each.name);
      return parts ? this.tableOf(each, parts) : [];
    });
  }

  /**
   * The name, and then those of the tables that it is a part of. A partition is a part of its parent. So is a table
   * that inherits, unless it adds columns or a foreign key refers to it.
   */
  private lineOf(name: string): string[] {
    const relation = this.byName.get(name);
    const parent = relation && this.byName.get(relation.parent);
    if (!parent) return [name];
    const addsNothing = relation.columns.length === parent.columns.length && !this.referenced.has(name);
    return relation.isPartition || addsNothing ? [name, ...this.lineOf(parent.name)] : [name];
  }

  private tableOf(relation: Relation, parts: Relation[]): TableInfo {
    const { name, schema, identifier, kind, hasChildren, parent, columns, required, uniqueKeys } = relation;
    return {
      name,
      schema,
      sql: kind === "r" && !hasChildren ? `ONLY ${identifier}` : identifier,
      columns,
      required,
      key: keyAmong(uniqueKeys, required),
      keyMayRepeat: kind === "r" && hasChildren,
      foreignKeys: this.foreignKeysOf(relation, parts),
      caveat: parent
        ? `inherits from ${quoted(parent)}, so each of its rows makes a node for each of the two`
        : undefined,
      leftOut: kind === "f" ? "it is a foreign table. A manifest's connector can name it" : undefined,
    };
  }

  /** A key of one part holds for the whole table, unless another part uses the same columns for another key. */
  private foreignKeysOf(whole: Relation, parts: Relation[]): ForeignKey[] {
    const declared = parts.flatMap((part) =>
      part.constraints.map((each) => ({ ...each, table: `${this.lineOf(each.table).at(-1)}`, part: part.name })),
    );
    const groups = groupBy(declared, ({ columns, table, references }) => JSON.stringify([columns, table, references]));
    return [...groups.values()].map((group) => {
      const { columns, table, references, referencedSql, comparisons } = at(group, 0);
      const owners = new Set(group.map(({ part }) => part));
      const isContested =
        !owners.has(whole.name) &&
        declared.some((each) => `${each.columns}` === `${columns}` && !owners.has(each.part));
      const covered = (): string[] =>
        parts
          .filter(({ name }) => this.lineOf(name).some((each) => owners.has(each)))
          .map(({ identifier }) => `${pg.escapeLiteral(identifier)}::regclass`);
      const isLoose = !comparisons.every(({ isExact }) => isExact);
      const hasOneTarget = group.every((each) => each.referencedSql === referencedSql);
      return {
        columns,
        table,
        references,
        isLoose,
        comparisons: isLoose ? comparisons : undefined,
        referencedSql: hasOneTarget ? referencedSql : undefined,
        isUnique: hasOneTarget,
        isPartial: whole.hasChildren && !(whole.kind === "p" && owners.has(whole.name)),
        scope: isContested ? `t.tableoid IN (${covered().join(", ")})` : undefined,
      };
    });
  }
}

export async function listTables(rows: (query: string) => Promise<unknown[][]>): Promise<TableInfo[]> {
  return new Catalog((await rows(RELATIONS)).flat() as Relation[]).tables();
}
