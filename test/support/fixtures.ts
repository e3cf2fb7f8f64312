import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { project, ROOT } from "./project.js";

export const FIXTURES = join(ROOT, "test/fixtures");

/** A copy of a stored case with its input, and the Cypher statements that make its database. See fixtures/README.md. */
export function storedCase(name, { storeId = "", uri = "", format = 2 } = {}) {
  const made = project();
  cpSync(join(FIXTURES, "format-2/input"), made.folder, { recursive: true });
  cpSync(join(FIXTURES, `format-${format}`, name, "staging"), made.stagingDir, { recursive: true });
  const values = { STORE_ID: storeId, URI: uri, FOLDER: made.folder };
  for (const entry of readdirSync(made.stagingDir, { recursive: true })) {
    if (!/(ledger\.jsonl|job\.json)$/.test(entry)) continue;
    const text = made.staged(entry).replace(/"@([A-Z_]+)@"/g, (_, key) => JSON.stringify(values[key]));
    writeFileSync(join(made.stagingDir, entry), text);
  }
  const statements = readFileSync(join(FIXTURES, `format-${format}`, name, "database.cypher"), "utf8").split(";\n");
  return { ...made, statements: statements.filter(Boolean) };
}
