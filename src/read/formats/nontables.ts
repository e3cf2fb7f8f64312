/** Files that hold no table. Read as delimited text, each of their lines would become a row. */
import { extensionOf } from "../../sources/bytes.js";
import { type FoundFile, fileNameOf } from "../../sources/found.js";
import { refuse } from "../../util/errors.js";
import { listed } from "../../util/wording.js";

type Named = Pick<FoundFile, "name" | "servedAs">;

const XML = "XML. Convert it to CSV or JSON";
const HTML = "HTML. Save its table as CSV, or check that the download did not fail";

const RESTORE = "Restore it with neo4j-admin database load or pg_restore, and load from that server's address";
const FROM_POSTGRES = "and load from that database's postgres:// URL";
/** By how they start. */
const OTHER_DUMPS: [start: RegExp, description: string][] = [
  [
    /^(D[GZ]V\d|BZV\d)/,
    "an archive of neo4j-admin. Give it to neo4j-admin database load. To copy the graph from there, load from that server's bolt:// address",
  ],
  [/^PGDMP/, `an archive of pg_dump. Restore it with pg_restore, ${FROM_POSTGRES}`],
  [/^--\s+-- PostgreSQL database dump/, `the SQL of pg_dump. Run it with psql, ${FROM_POSTGRES}`],
  [
    /^(\/\*.*\s+)?-- (MySQL|MariaDB) dump/,
    "the SQL of mysqldump. Run it with mysql, and load from that database's mysql:// URL",
  ],
];

/** They hold data, so a folder that has such a file would lose rows without it. */
const OTHER_DATA: [endings: RegExp, description: string][] = [
  [/^(xml|kml|gpx|osm|rss)$/, XML],
  [/^(gexf|gml|gv|dot|net|gdf)$/, "a graph in a format of its own. Save it as GraphML"],
  [/^(rdf|owl|trig|n3|jsonld)$/, "RDF in another syntax. Convert it to Turtle or N-Triples"],
  [
    /^(ttl|turtle|nt|ntriples|nq|nquads|cypherl?|cql|graphml)$/,
    "a whole graph and no table. Load it by itself, with no manifest",
  ],
  [/^(dump|backup)$/, `a database's own dump. ${RESTORE}`],
  [/^bson$/, "a dump of MongoDB. Write its collections as JSON with mongoexport, and load those"],
  [/^geojson$/, "GeoJSON. Convert it to CSV"],
  [/^(sqlite3?|duckdb|mdb|accdb)$/, "a database and no table. Give a SQLite file by itself, and export any other"],
  [/^(pkl|pickle|np[yz]|h5|hdf5|rds|rdata|sav|dta|dbf|shp)$/, "a program's own format. Save it as CSV or Parquet"],
];

/** They often lie beside a folder's tables, and are no part of its data. */
const COMPANIONS: [endings: RegExp, description: string][] = [
  [/^x?html?$/, HTML],
  [/^(sql|ddl)$/, "SQL. Run it in a database, and load from that database"],
  [/^(md|rst|adoc|pdf|docx?|odt|rtf|pptx?|bib|cff|tex)$/, "a document"],
  [/^(png|jpe?g|gif|svg|webp)$/, "an image"],
  [/^(ya?ml|toml|ini|cfg|conf|xsd|dtd)$/, "a file of settings"],
  [/^(py|ipynb|sh|bat|ps1|js|css|php|r|rmd|pl|rb|java|scala|m)$/, "a program"],
  [/^(md5|sha\d+|crc)$/, "a checksum"],
  [/^lbug$/, "an embedded database"],
];

const ABOUT_DATA = /^(readme(\..*)?|(licen[cs]e|notice|copying|makefile)(\.txt)?|datapackage\.json)$/i;

const describedIn = (kinds: typeof COMPANIONS, file: Named): string | undefined =>
  kinds.find(([endings]) => endings.test(extensionOf(file)))?.[1];

export function refuseFile({ name }: FoundFile, description: string): never {
  return refuse(`graphfold does not read ${name}, which is ${description}.`);
}

/** Whether a folder is loaded without this file. */
export function isCompanion(file: Named): boolean {
  return describedIn(COMPANIONS, file) !== undefined || ABOUT_DATA.test(fileNameOf(file));
}

/** The notice for the files that a folder is loaded without, if there are any. */
export function leftOut(files: FoundFile[]): string[] {
  return files.length > 0 ? [`These files are left out: ${listed(files.map(({ name }) => name))}.`] : [];
}

export function refuseNonTable(file: FoundFile): void {
  const description = describedIn(OTHER_DATA, file) ?? describedIn(COMPANIONS, file);
  if (description) refuseFile(file, description);
}

export function refuseOtherDump(file: FoundFile, start: string): void {
  for (const [, description] of OTHER_DUMPS.filter(([pattern]) => pattern.test(start))) refuseFile(file, description);
}

/** By how the text starts, since a download that failed leaves an error page under the name of the data. */
export function refuseMarkup(file: FoundFile, start: string): void {
  if (/^\s*<(!doctype\s+html|html[\s>])/i.test(start)) refuseFile(file, HTML);
  if (/^\s*<(\?xml|!doctype)\s/i.test(start)) refuseFile(file, XML);
}
