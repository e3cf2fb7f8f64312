import { at, groupBy } from "../util/lists.js";
import { printable } from "../util/wording.js";
import type { Dataset } from "./dataset.js";
import { endsOf } from "./edgetables.js";
import { Entries, type Entry, unlessEmpty } from "./entries.js";
import { type Aside, renderManifest } from "./yaml.js";

const HEADING = "Drafted by graphfold init. Each comment gives the reason for a guess. Rename what you like.";

export interface Rendering {
  /** The manifest's text, with paths that start from `base`. */
  render(base: string): string;
  /** What it assumes, a sentence each. */
  reasons: string[];
  /** What it leaves to the user. */
  questions: string[];
}

/** Tables of edges that have one layout, as one. */
function joined(all: Dataset[]): Dataset {
  const first = at(all, 0);
  if (all.length === 1) return first;
  const references = first.references.map((own, side) => {
    const ends = all.map((dataset) => at(dataset.references, side));
    const column = Object.assign(own.column, { isComplete: ends.every((end) => end.column.isComplete) });
    return {
      ...(ends.find(({ unknown }) => unknown > 0) ?? own),
      column,
      blanks: [...new Set(ends.flatMap(({ blanks }) => blanks))],
    };
  });
  const [name, files] = [all.map((dataset) => dataset.name).join(" and "), all.flatMap((dataset) => dataset.files)];
  return { ...first, name, files, references, edges: { ...first.edges, arePairsUnique: false } };
}

/** `leftOut` names the files that are in no dataset. */
export function draftOf(
  datasets: Dataset[],
  { leftOut, isFiltered }: { leftOut: string[]; isFiltered: boolean },
): Rendering {
  const [entries, tables] = [new Entries(datasets, isFiltered), datasets.filter(({ edges }) => !edges)];
  const vertices = tables.map((dataset) => entries.vertex(dataset));
  const alike = groupBy(datasets, (dataset) => (dataset.edges?.typeColumn ? endsOf(dataset) : dataset));
  const edges = [...alike.values()]
    .map(joined)
    .flatMap((dataset) =>
      dataset.edges ? entries.rows(dataset) : dataset.references.map((each) => entries.foreignKey(dataset, each)),
    );
  const db_profile = unlessEmpty(
    structuredClone(Object.fromEntries(Object.entries(entries.profile).filter(([, value]) => unlessEmpty(value)))),
  );
  const doubts = tables.flatMap((dataset) =>
    dataset.doubts.map((doubt) => {
      const entry = entries.foreignKey(dataset, { ...doubt, isStored: true });
      return { text: `Left out, as it may be chance. ${entry.reasons.join(" ")}`, options: [entry] };
    }),
  );
  const choices = tables.flatMap((dataset) =>
    dataset.choices.map(({ question, options }) => {
      const removal = options[0]?.length === 2 ? ", and remove the vertex that has this file" : "";
      const advice = options.length > 0 ? ` Take the # off one line below${removal}.` : "";
      return {
        question,
        text: `Choose: ${question}${advice}`,
        options: options.map((each) => entries.option(dataset, each)),
      };
    }),
  );
  const render = (base: string): string => {
    const written = ({ reasons, value }: Entry): { reasons: string[]; value: object } => ({
      reasons,
      value: value(base),
    });
    const asides = [...choices, ...doubts].map(
      ({ text, options }): Aside => ({ text, edges: options.map(({ value }) => value(base)) }),
    );
    return renderManifest({
      heading: [HEADING, ...leftOut],
      db_profile,
      vertices: vertices.map(written),
      edges: edges.map(written),
      asides,
    });
  };
  const reasons = [
    ...[...vertices, ...edges].map((entry) => entry.reasons.join(" ")),
    ...doubts.map(({ text }) => text),
  ];
  return { render, reasons: reasons.map(printable), questions: choices.map(({ question }) => printable(question)) };
}
