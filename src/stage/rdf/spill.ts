import { appendFileSync, writeFileSync } from "node:fs";
import type { Literal, Quad, Term } from "n3";
import type { RdfMapping } from "../../plan/plan.js";
import { READERS } from "./literals.js";

export type Use = "label" | "property" | "type";
export type Block = [partition: number, offset: number, bytes: number];

export interface SpillSettings extends Omit<RdfMapping, "files"> {
  /** The files' paths start with it. */
  stem: string;
  /** Numbers the task, whose edges are later read together with all others. */
  task: number;
  partitions: number;
  /** Makes blank nodes local to their file. */
  scope: string;
}

/** What a task has put on the disk. */
export interface Spilled {
  blocks: Block[];
  /** By the numbers that its files use. */
  iris: [use: Use, iri: string][];
  triples: number;
  mistyped: number;
  otherLanguages: number;
}

export const RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
const FLUSH_LENGTH = 4 << 20;

function partitionOf(uri: string, partitions: number): number {
  let hash = 0;
  for (let index = 0; index < uri.length; index++) hash = (Math.imul(hash, 31) + uri.charCodeAt(index)) | 0;
  return (Math.imul(hash, 0x9e3779b1) >>> 8) % partitions;
}

/** Why no property graph can hold this triple, if none can. */
export function unfitness({ subject, object }: Quad): string | undefined {
  if ([subject.termType, object.termType].includes("Quad" as never)) return "a quoted triple cannot be loaded";
  return /\p{Cs}/u.test(object.id) || /\p{Cs}/u.test(subject.id) ? "it holds half of a surrogate pair" : undefined;
}

/**
 * Sorts triples by subject into the partitions of `stem.nodes`. There, a line `>uri` names a resource, and the lines
 * after it are its labels and literals. `stem.edges` gets the relationships. IRIs and JSON hold no tab or line end.
 */
export class Spill {
  readonly result: Spilled = { blocks: [], iris: [], triples: 0, mistyped: 0, otherLanguages: 0 };
  private readonly numbers: Record<Use, Map<string, number>> = {
    label: new Map(),
    property: new Map(),
    type: new Map(),
  };
  private readonly texts: string[];
  private readonly mentioned = new Set<string>();
  private subject = "";
  private about = "";
  private edges = "";
  private length = 0;
  private offset = 0;

  constructor(private readonly settings: SpillSettings) {
    this.texts = new Array(settings.partitions).fill("");
    for (const ending of ["nodes", "edges"]) writeFileSync(`${settings.stem}.${ending}`, "");
  }

  add({ subject, predicate, object }: Quad): void {
    const uri = this.uriOf(subject);
    if (uri !== this.subject || this.length + this.about.length + this.edges.length > FLUSH_LENGTH) this.turnTo(uri);
    this.result.triples++;
    if (object.termType === "Literal") this.addLiteral(predicate.id, object);
    else if (predicate.id === RDF_TYPE && object.termType === "NamedNode" && this.settings.types === "labels") {
      this.about += `${this.numberOf("label", object.id)}\n`;
    } else {
      const target = this.uriOf(object);
      this.edges += `${uri}\t${target}\t${this.settings.task}\t${this.numberOf("type", predicate.id)}\n`;
      if (this.mentioned.size < this.mentioned.add(target).size) this.note(target, "");
    }
  }

  finish(): Spilled {
    this.turnTo("");
    this.flush();
    return this.result;
  }

  private addLiteral(predicate: string, { value, language, datatypeString }: Literal): void {
    const { languages, keepsTags } = this.settings;
    if (language && languages && !languages.some((tag) => `${language}-`.startsWith(`${tag}-`))) {
      this.result.otherLanguages++;
      return;
    }
    const [type, read] = READERS.get(datatypeString) ?? [];
    const typed = read?.(value.trim());
    if (read && !typed) this.result.mistyped++;
    const text = JSON.stringify(language && keepsTags ? `${value}@${language}` : value);
    this.about += `${this.numberOf("property", predicate)}\t${text}${typed ? `\t${type}\t${typed}` : ""}\n`;
  }

  private uriOf({ termType, id }: Term): string {
    return termType === "BlankNode" ? `_:${this.settings.scope}${id.slice(2)}` : id;
  }

  private numberOf(use: Use, iri: string): number {
    const known = this.numbers[use].get(iri);
    if (known !== undefined) return known;
    // A copy, since a slice would keep the whole text that it was cut from.
    const copy = Buffer.from(iri).toString();
    this.numbers[use].set(copy, this.result.iris.length);
    return this.result.iris.push([use, copy]) - 1;
  }

  private note(uri: string, lines: string): void {
    this.texts[partitionOf(uri, this.texts.length)] += `>${uri}\n${lines}`;
    this.length += uri.length + lines.length;
  }

  private turnTo(subject: string): void {
    if (this.subject) this.note(this.subject, this.about);
    [this.subject, this.about] = [subject, ""];
    if (this.length + this.edges.length > FLUSH_LENGTH) this.flush();
  }

  private flush(): void {
    const buffers = this.texts.map((text) => Buffer.from(text));
    for (const [partition, { length }] of buffers.entries()) {
      if (length > 0) this.result.blocks.push([partition, this.offset, length]);
      this.offset += length;
    }
    appendFileSync(`${this.settings.stem}.nodes`, Buffer.concat(buffers));
    appendFileSync(`${this.settings.stem}.edges`, this.edges);
    this.texts.fill("");
    this.mentioned.clear();
    [this.edges, this.length] = ["", 0];
  }
}
