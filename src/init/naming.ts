import { type Dataset, isNumbered, type Reference } from "./dataset.js";
import { endsInName } from "./names.js";
import { labelOf, roleOf, stemOf, wordsOf } from "./words.js";

/** Gives out labels and types that differ in more than their case. */
export class Names {
  private readonly labels = new Map<Dataset, string>();
  private readonly taken = new Set<string>();
  private readonly edges = new Set<string>();

  constructor(private readonly datasets: Dataset[]) {
    for (const dataset of datasets.filter(({ edges }) => !edges)) {
      const label = labelOf(dataset.name);
      const unique = this.taken.has(label.toLowerCase()) ? `${label}${this.labels.size + 1}` : label;
      this.labels.set(dataset, unique);
      this.taken.add(unique.toLowerCase());
    }
  }

  label(dataset: Dataset): string {
    return this.labels.get(dataset) ?? labelOf(dataset.name);
  }

  /** An edge with properties has its type to itself, so that they cannot clash with another's. */
  relation(source: Dataset, { column, target }: Reference, join?: Dataset, hasProperties = false): string {
    const verb = join?.edges?.verb ? [join.edges.verb] : join && endsInName(join, this.datasets)?.[1];
    const own = join
      ? (verb ?? wordsOf(join.name))
      : isNumbered(column) || (source.key[0] === column && column.name === target.key[0]?.name)
        ? []
        : roleOf(column.name);
    const words = own.length > 0 ? own : wordsOf(this.label(target));
    const isNoun =
      own.length === 0 || this.taken.has(words.join("_")) || stemOf(words.join(" ")) === stemOf(target.name);
    const plain = [...(isNoun ? ["has"] : []), ...words].join("_").toUpperCase();
    const scope = hasProperties ? "" : JSON.stringify([source.name, target.name]);
    let relation = plain;
    for (let number = 2; this.edges.has(relation + scope) || this.taken.has(relation.toLowerCase()); number++)
      relation = `${plain}_${number}`;
    this.edges.add(relation + scope);
    return relation;
  }
}
