import type { Settings } from "../run/options.js";
import type { Folded } from "../staging/folded.js";
import type { Installation } from "../targets/neo4j/installation.js";
import { MOST_RELATIONSHIPS } from "../targets/neo4j/store/write.js";
import { refuse } from "../util/errors.js";
import { sum } from "../util/lists.js";
import { figure } from "../util/wording.js";

export type Importer = Exclude<Settings["importer"], "auto">;

/** The releases that the tests open graphfold's stores with. */
const TESTED_RELEASES = ["5.26", "2026.08"];

/** Why this installation cannot take a store of graphfold's. */
function reasonUnsupported({ version }: Installation, folded?: Folded): string | undefined {
  const [major = Infinity, minor = 0] = version?.split(".").map(Number) ?? [];
  if (major < 5 || (major === 5 && minor < 26)) return `Neo4j ${version} is older than 5.26`;
  return folded && reasonTooLarge(folded);
}

export function reasonTooLarge({ edgeGroups }: Folded): string | undefined {
  const relationships = sum(edgeGroups.map((group) => group.folded));
  return relationships > MOST_RELATIONSHIPS ? `there are over ${figure(MOST_RELATIONSHIPS)} relationships` : undefined;
}

/** Why it is not known to want one. */
function reasonToPreferAdmin(installation: Installation): string | undefined {
  const { version, isEnterprise } = installation;
  const format = installation.setting("db.format") ?? "aligned";
  if (version === undefined) return "its lib folder does not show Neo4j's version";
  if (isEnterprise) return "this is the Enterprise edition";
  if (format !== "aligned") return `db.format is ${format}`;
  const isTested = TESTED_RELEASES.some((release) => version.startsWith(`${release}.`));
  return isTested ? undefined : `graphfold's own is not tested on Neo4j ${version}`;
}

/** Who writes the store, and a sentence that says so. */
export function chooseImporter(
  wanted: Settings["importer"],
  installation: Installation,
  folded?: Folded,
): [Importer, string] {
  if (installation.isBare && wanted === "neo4j-admin")
    refuse(
      "A data folder has no neo4j-admin. Give --offline the folder that Neo4j is installed in, or leave out --importer.",
    );
  const mustBeOwn = wanted === "graphfold" || installation.isBare;
  if (wanted === "neo4j-admin") return [wanted, "neo4j-admin writes the store."];
  const reason = reasonUnsupported(installation, folded) ?? (mustBeOwn ? undefined : reasonToPreferAdmin(installation));
  if (reason === undefined) return ["graphfold", "graphfold writes the store, in the format record-aligned-1.1."];
  if (mustBeOwn) refuse(`graphfold cannot write this store: ${reason}. Give --importer neo4j-admin.`);
  return ["neo4j-admin", `neo4j-admin writes the store: ${reason}.`];
}
