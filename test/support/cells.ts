import * as arrow from "@uwdata/flechette";

/** A CSV file with the header's two columns: a row number from 0, and each cell in quotes. */
export const csvOf = (cells, header = "id,v") =>
  `${header}\n${cells.map((cell, id) => `${id},"${cell.replaceAll('"', '""')}"\n`).join("")}`;

/** An Arrow file. Each column is its type and its values. */
export function arrowOf(columns) {
  const by = (part) => Object.fromEntries(Object.entries(columns).map(([name, parts]) => [name, parts[part]]));
  return arrow.tableToIPC(arrow.tableFromArrays(by(1), { types: by(0) }), { format: "file" });
}

/** By row number, what `folding` shows for the property `v` of nodes that have only that and an integer `id`. */
export const valuesById = (nodes) =>
  new Map(
    nodes.map((node) => /^\w*\{id:(\d+)n(?:,v:(.*))?\}$/s.exec(node)).map(([, id, value]) => [Number(id), value]),
  );
