/** The foreign keys that a database does not declare, by the evidence that files are judged by. */
import type { Duck } from "../duckdb/duck.js";
import type { InputFile } from "../plan/plan.js";
import type { Mapping } from "../plan/relational/mapping.js";
import { at } from "../util/lists.js";
import { Progress } from "../util/progress.js";
import { defineReaders } from "../values/macros.js";
import { type Dataset, withoutFile } from "./dataset.js";
import { findKey } from "./keys.js";
import { hintFor, isOwnId } from "./names.js";
import { Names } from "./naming.js";
import { readColumns } from "./profile.js";
import { findReferences } from "./references.js";
import { KEY_WORD, wordsOf } from "./words.js";
import type { Aside } from "./yaml.js";

type Table = NonNullable<Mapping["unlinked"]>[0] & { file: InputFile };

/** Reading a column costs about as much as loading it, so only those that may be a key or refer to one are read. */
function columnsToRead(tables: Table[]): string[][] {
  const outlines = tables.map(({ name, key, file }) => {
    const typed = (file.options.types ?? []).flatMap((each) =>
      each?.type === "INT" || each?.type === "STRING" ? { name: each.name, type: each.type } : [],
    );
    const outline = withoutFile(name, typed);
    outline.key = outline.columns.filter((column) =>
      key.length > 0 ? key.includes(column.name) : isOwnId(outline, column),
    );
    return outline;
  });
  const targets = outlines.filter(({ key }) => key.length === 1);
  const referring = outlines.map((own) =>
    own.columns.filter((column) =>
      targets.some((target) => {
        const key = at(target.key, 0);
        const isTelling =
          own !== target &&
          (key.type === "STRING" ? column.type === "STRING" : KEY_WORD.test(wordsOf(column.name).at(-1) ?? ""));
        return column !== key && (isTelling || hintFor(own, column, target, key, outlines) !== undefined);
      }),
    ),
  );
  const hasAny = referring.some(({ length }) => length > 0);
  return outlines.map(({ key }, index) =>
    hasAny ? [...new Set([...key, ...at(referring, index)])].map(({ name }) => name) : [],
  );
}

export async function suggestForeignKeys(duck: Duck, tables: Table[]): Promise<Aside[]> {
  const [datasets, declared] = [[] as Dataset[], new Set<Dataset>()];
  await defineReaders(duck);
  for (const [index, columns] of columnsToRead(tables).entries()) {
    const { name, key, file } = at(tables, index);
    if (columns.length === 0) continue;
    const dataset = await readColumns(duck, new Progress(), { name, table: `dataset${index}`, files: [file] }, columns);
    dataset.key = dataset.columns.filter((column) => key.includes(column.name));
    if (key.length > 0) declared.add(dataset);
    datasets.push(dataset);
  }
  for (const dataset of datasets.filter((each) => !declared.has(each))) await findKey(duck, dataset, datasets);
  await findReferences(duck, datasets);
  const names = new Names(datasets);
  return datasets.flatMap((own) =>
    [...own.references, ...own.choices.flatMap(({ options }) => options.flat())]
      .filter(({ by, column }) => !by && !column.listDelimiter)
      .map((reference) => {
        const { column, target, reason, unknown } = reference;
        const relation = names.relation(own, reference);
        const needs = declared.has(target)
          ? ""
          : ` That needs identity: [${at(target.key, 0).name}] on ${target.name}, in place of keyless.`;
        return {
          text: `${own.name} may refer to ${target.name}: ${reason}.${needs}`,
          edges: [
            {
              source: own.name,
              target: target.name,
              relation,
              by: column.name,
              creates_ends: unknown > 0 || undefined,
            },
          ],
        };
      }),
  );
}
