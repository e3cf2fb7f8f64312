import { pointText } from "./canonical.js";
import { fieldsOf } from "./fields.js";
import type { TextFormat } from "./text.js";

/** By name, the SRID for two coordinates and for three. */
const SYSTEMS: Record<string, [number, number]> = { "wgs-84": [4326, 4979], cartesian: [7203, 9157] };
export const CRS_NAMES = ["wgs-84", "wgs-84-3d", "cartesian", "cartesian-3d"] as const;

const WKT = /^(?:SRID=(\d+);)?POINT ?(Z ?)?\(([^(){]*)\)$/i;
const GEOJSON = /^\{\s*(?:"type":\s*"Point",\s*)?"coordinates":\s*\[([^[\]]*)\](?:,\s*"type":\s*"Point")?\s*\}$/;
const AXES = [
  ["x", "longitude", "lon", "lng"],
  ["y", "latitude", "lat"],
  ["z", "height"],
];
const KEYS = new Set([...AXES.flat(), "crs", "srid"]);
const DECIMAL = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*$/;

/** The coordinates, and the SRID or the name of their reference system. */
function partsOf(text: string, crs?: string): [string[], string | undefined] | undefined {
  const [, srid, hasHeight, numbers] = WKT.exec(text) ?? [];
  const written = numbers?.trim().split(/\s+/);
  if (written) return hasHeight && written.length < 3 ? undefined : [written, srid ?? crs];
  const [, position] = GEOJSON.exec(text) ?? [];
  if (position !== undefined) return [position.split(","), crs ?? "wgs-84"];
  const fields = fieldsOf(text.replace(/^point\((.*)\)$/is, "$1"));
  if (!fields || [...fields.keys()].some((key) => !KEYS.has(key))) return undefined;
  const given = AXES.map((names) =>
    names.flatMap((name) => fields.get(name) || []).filter((value) => value !== "null"),
  );
  // APOC writes both x and longitude. Where two names of one axis disagree, either would be a guess.
  if (given.some((values) => new Set(values.map(Number)).size > 1)) return undefined;
  const axes = given.map(([value]) => value);
  const system = fields.get("srid") ?? fields.get("crs") ?? crs ?? (fields.has("x") ? "cartesian" : "wgs-84");
  return [axes.slice(0, axes[2] ? 3 : 2).map(String), system];
}

export function readPoint(text: string, { crs }: Pick<TextFormat, "crs">): string | undefined {
  const [texts = [], system = ""] = partsOf(text, crs) ?? [];
  const coordinates = texts.map((each) => (DECIMAL.test(each) ? Number(each) : Number.NaN));
  const name = system.toLowerCase().replace(/-3d$/, "");
  const srids = Object.entries(SYSTEMS).find(([each, own]) => each === name || own.includes(Number(name)))?.[1];
  const srid = srids?.[coordinates.length - 2];
  const lacksHeight = coordinates.length < 3 && (/-3d$/i.test(system) || Number(name) === srids?.[1]);
  if (!srid || lacksHeight || !coordinates.every(Number.isFinite)) return undefined;
  // Neo4j would wrap a longitude around.
  const [x = 0, y = 0] = coordinates.map(Math.abs);
  return srids === SYSTEMS["wgs-84"] && (x > 180 || y > 90) ? undefined : pointText({ srid, coordinates });
}
