/** Users' names reach Cypher only through this. The plan has refused those that quoting cannot protect. */
export function name(text: string): string {
  return `\`${text.replaceAll("`", "``")}\``;
}

export function labelled(labels: (string | undefined)[]): string {
  return labels.map((label) => (label === undefined ? "" : `:${name(label)}`)).join("");
}

/** A condition that a node has one of these labels. */
export function anyLabel(variable: string, labels: string[]): string {
  return labels.map((label) => `${variable}:${name(label)}`).join(" OR ");
}

export function cypherText(text: string): string {
  return JSON.stringify(text);
}
