import mysql from "mysql2";
import { range } from "../../../util/lists.js";
import { shortFloat } from "../../../values/float32.js";
import { exactNumber, GRAPH_SRIDS, geometryType, type SourceColumn, widthOf } from "../database.js";

export interface Reading extends Omit<SourceColumn, "name"> {
  sql: string;
  /** The field in the spool, for the bytes that the server sends. The default is their text. */
  field?(bytes: Buffer): string;
}

/** Gives the value of an aggregate over the column. */
type Measure = (aggregate: string) => Promise<unknown>;

const { Types } = mysql;
const [BINARY, UNSIGNED] = [63, 32];

/** The server holds a point as its SRID, a WKB header, and then x and y. Longitude is x there, unlike in its texts. */
function pointField(bytes: Buffer): string {
  return `SRID=${bytes.readUInt32LE(0) || GRAPH_SRIDS.cartesian};POINT(${bytes.readDoubleLE(9)} ${bytes.readDoubleLE(17)})`;
}

function vectorField(bytes: Buffer): string {
  return `"[${range(bytes.length / 4).map((index) => shortFloat(bytes.readFloatLE(4 * index)))}]"`;
}

async function geometryReading(sql: string, measure: Measure): Promise<Reading> {
  const column = geometryType(
    await measure(`max(ST_GeometryType(${sql}) <> 'POINT')`),
    await measure(`max(ST_SRID(${sql}) NOT IN (${GRAPH_SRIDS.none}, ${GRAPH_SRIDS.wgs84}))`),
  );
  if (column.type === "POINT") return { ...column, sql, field: pointField };
  // Only MySQL runs what is in this comment. MariaDB always writes longitude first.
  const text = `ST_AsText(${sql} /*!80001 , 'axis-order=long-lat' */)`;
  return { ...column, sql: `IF(ST_SRID(${sql}) = 0, ${text}, CONCAT('SRID=', ST_SRID(${sql}), ';', ${text}))` };
}

export async function readingOf(field: mysql.FieldPacket, sql: string, measure: Measure): Promise<Reading> {
  const isWithin = async (least: string, most: string): Promise<boolean> =>
    !Number(await measure(`max(${sql} NOT BETWEEN ${least} AND ${most})`));
  const measured = async (value: string): Promise<Reading> => ({
    sql: value,
    ...exactNumber(await measure(widthOf(value, `CAST(${value} AS CHAR)`))),
  });
  switch (field.columnType) {
    case Types.TINY:
      return { sql, type: field.columnLength === 1 && (await isWithin("0", "1")) ? "BOOL" : "INT" };
    case Types.SHORT:
    case Types.INT24:
    case Types.LONG:
    case Types.YEAR:
      return { sql, type: "INT" };
    case Types.LONGLONG:
      return Number(field.flags) & UNSIGNED && !(await isWithin("0", "9223372036854775807"))
        ? { sql, ...exactNumber(2) }
        : { sql, type: "INT" };
    case Types.NEWDECIMAL:
      return measured(sql);
    case Types.BIT:
      return field.columnLength === 1 ? { sql: `${sql} + 0`, type: "BOOL" } : measured(`(${sql} + 0)`);
    case Types.FLOAT:
      // It comes widened to a double, since the server's own text for it has six digits.
      return { sql: `${sql} + 0e0`, type: "FLOAT", field: (bytes) => `${shortFloat(Number(`${bytes}`))}` };
    case Types.DOUBLE:
      return { sql, type: "FLOAT" };
    case Types.VECTOR:
      return { sql, type: "FLOAT[]", field: vectorField };
    case Types.DATE:
      return { sql, type: "DATE" };
    case Types.DATETIME:
      return { sql, type: "DATETIME" };
    case Types.TIMESTAMP:
      // The session is in UTC. The zero date stays as the user knows it, so that null_value can name it.
      return { sql, type: "DATETIME", field: (bytes) => `"${bytes}${`${bytes}`.startsWith("0000") ? "" : "Z"}"` };
    case Types.TIME:
      return { sql, type: (await isWithin("TIME '00:00:00'", "TIME '23:59:59.999999'")) ? "TIME" : "DURATION" };
    case Types.GEOMETRY:
      return geometryReading(sql, measure);
    default:
      if (field.characterSet !== BINARY || field.columnType === Types.JSON) return { sql, type: "STRING" };
      // The server's HEX() gives NULL for a result that is longer than max_allowed_packet.
      return { sql, type: "STRING", field: (bytes) => `"\\x${bytes.toString("hex")}"` };
  }
}
