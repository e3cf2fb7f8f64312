import { at, groupBy } from "../util/lists.js";
import type { Run } from "../util/runs.js";
import { figure, shortened } from "../util/wording.js";
import { COLORS, type Html, html, section } from "./page.js";

const [MOST_LABELS, MOST_TYPES] = [16, 40];
const [ROW, BOX, TEXT, LANE] = [22, 150, 190, 9];

/** A box for each label, one under the other. Each type has a line to itself, so that no text lies over another. */
export function schemaDrawing(runs: Run[]): Html | false {
  const largest = runs.filter(({ folded }) => folded > 0).sort((a, b) => b.folded - a.folded);
  const edges = largest
    .flatMap(({ type, folded }) => (type.kind === "edge" ? [{ ends: type.edge_id, folded }] : []))
    .slice(0, MOST_TYPES);
  const counts = new Map<string, number>();
  for (const { type, folded } of largest) {
    // Further labels follow the name of the vertex type, which is what edges know.
    const name =
      type.kind === "vertex" &&
      (edges.flatMap(({ ends }) => ends.slice(0, 2)).find((end) => `${type.name}:`.startsWith(`${end}:`)) ?? type.name);
    if (name) counts.set(name, (counts.get(name) ?? 0) + folded);
  }
  const labels = [...new Set([...edges.flatMap(({ ends }) => ends.slice(0, 2)), ...counts.keys()])].slice(
    0,
    MOST_LABELS,
  );
  const leaving = groupBy(
    edges.filter(({ ends }) => labels.includes(ends[0]) && labels.includes(ends[1])),
    ({ ends }) => ends[0],
  );
  const heights = labels.map((label) => ROW * Math.max(2, 1 + (leaving.get(label)?.length ?? 0)));
  const tops = heights.map((_, index) => heights.slice(0, index).reduce((top, height) => top + height + ROW / 2, 1));
  const boxes = labels.map((label, index) => {
    const top = at(tops, index);
    const lines = (leaving.get(label) ?? []).map(({ ends: [, target, relation], folded }, row) => {
      const [y, lane] = [top + ROW * (row + 1.7), labels.indexOf(target)];
      const path = `M${BOX} ${y}H${BOX + TEXT + LANE * lane}V${at(tops, lane) + ROW / 3}H${BOX + 2}`;
      return html`<path d="${path}" fill="none" stroke="${COLORS.faint}" marker-end="url(#arrow)"/>
        <text x="${`${BOX + 8}`}" y="${`${y - 4}`}" font-size="11">${shortened(relation, 16)} ${figure(folded)}</text>`;
    });
    return html`<rect x="1" y="${`${top}`}" width="${`${BOX - 1}`}" height="${`${at(heights, index)}`}" rx="6" fill="${COLORS.loader}22" stroke="${COLORS.loader}"/>
      <text x="10" y="${`${top + 18}`}" font-size="13" font-weight="bold">${shortened(label, 16)}</text>
      <text x="10" y="${`${top + 35}`}" font-size="12">${counts.has(label) && figure(counts.get(label) ?? 0)}</text>${lines}`;
  });
  if (labels.length === 0) return false;
  const [width, height] = [BOX + TEXT + LANE * labels.length, (tops.at(-1) ?? 0) + (heights.at(-1) ?? 0) + 2];
  return section(
    "Schema",
    html`<svg role="img" aria-label="Schema" viewBox="0 0 ${`${width} ${height}`}" fill="currentColor" style="max-width: ${`${1.3 * width}`}px">
      <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" orient="auto"><path d="M0 0L8 4L0 8" fill="${COLORS.faint}"/></marker>${boxes}</svg>`,
    "",
  );
}
