/** Writes a manifest in the short form, with comments. */
import { Document, type Node, stringify } from "yaml";
import { printable } from "../util/wording.js";

const STYLE = { lineWidth: 0, flowCollectionPadding: false };

interface Commented {
  reasons?: string[];
  value: object;
}

/** A comment below the edges, with those that the user may add. */
export interface Aside {
  text: string;
  edges: object[];
}

export interface DraftParts {
  heading: string[];
  db_profile?: object;
  vertices: Commented[];
  edges: Commented[];
  asides: Aside[];
}

const inline = (value: unknown): Node => new Document().createNode(value, { flow: true, aliasDuplicateObjects: false });
const comment = (lines: string[]): string => lines.map((line) => ` ${printable(line)}`).join("\n");

/** One with a file has a line for each key, and any other is one line. */
function nodeOf({ reasons = [], value }: Commented): Node {
  const fields = Object.entries(value).filter(([, each]) => each !== undefined);
  const lines = fields.map(([key, each]) => [key, typeof each === "object" ? inline(each) : each]);
  const node = fields.some(([key]) => key === "file")
    ? new Document().createNode(Object.fromEntries(lines))
    : inline(Object.fromEntries(fields));
  return Object.assign(node, { commentBefore: comment(reasons) || undefined });
}

export function renderManifest({ heading, db_profile, vertices, edges, asides }: DraftParts): string {
  const graph = { vertex_config: { vertices: vertices.map(nodeOf) }, edge_config: { edges: edges.map(nodeOf) } };
  const document = new Document({ schema: { db_profile, graph } });
  document.commentBefore = comment(heading);
  const lines = asides.flatMap(({ text, edges: own }) => [
    text,
    ...own.map((edge) => `- ${stringify(inline(edge), STYLE).trim()}`),
  ]);
  // With no edge above them, the asides must still be one step from a list.
  const text = document.toString(STYLE).replace(/ \[\]\n$/, "\n");
  return text + lines.map((line) => `        # ${printable(line)}\n`).join("");
}
