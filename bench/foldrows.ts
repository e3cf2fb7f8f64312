/** Stands in for the command line: it gives the library the table of the `formats` suite as a program's own rows. */
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { fold } from "../src/index.js";

const { positionals, values } = parseArgs({ options: { "staging-dir": { type: "string" } }, strict: false });
const manifest = `${positionals[1]}`;
const count = Number(readFileSync(manifest.replace(/\.yaml$/, ""), "utf8"));

function* rows(): Generator<object> {
  for (let id = 0; id < count; id++)
    yield {
      id,
      name: `Zoë ${id.toString(16).padStart(10, "a")}`,
      note: `Said "${id.toString(16).padStart(32, "b")}", and left`,
      score: Math.sin(id),
      visits: (id * 7919) % 1000003,
      seen: new Date(1577836800000 + id * 97_000),
      active: id % 3 === 0,
    };
}

console.log(JSON.stringify(await fold(manifest, { rows: { rows: rows() }, stagingDir: `${values["staging-dir"]}` })));
