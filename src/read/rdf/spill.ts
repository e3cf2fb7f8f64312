import type { RdfMapping } from "../../plan/plan.js";
import { Appender, type Block, PartitionedAppender } from "../tabfiles.js";
import { formatLiteral, READERS } from "./literals.js";
import type { Term, Triple } from "./termfactory.js";

/** What an IRI becomes the name of. */
export type Use = "label" | "property" | "type";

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
const LONGEST_RUN = 1 << 16;

function partitionOf(uri: string, partitions: number): number {
  let hash = 0;
  for (let index = 0; index < uri.length; index++) hash = (Math.imul(hash, 31) + uri.charCodeAt(index)) | 0;
  return (Math.imul(hash, 0x9e3779b1) >>> 8) % partitions;
}

/**
 * Sorts triples by subject into the partitions of `stem.nodes`. There, a line `>uri` names a resource, and the lines
 * after it are its labels and literals. `stem.edges` gets the relationships. IRIs and JSON hold no tab or line end.
 */
export class Spill {
  readonly result: Spilled = { blocks: [], iris: [], triples: 0, mistyped: 0, otherLanguages: 0 };
  private readonly numbers = { label: new Map<string, number>(), property: new Map(), type: new Map() };
  private readonly nodes: PartitionedAppender;
  private readonly edges: Appender;
  /** The current run of triples with one subject. */
  private subject = "";
  private nodeLines = "";
  private edgeLines = "";

  constructor(private readonly settings: SpillSettings) {
    this.nodes = new PartitionedAppender(`${settings.stem}.nodes`);
    this.edges = new Appender(`${settings.stem}.edges`);
  }

  add({ subject, predicate, object }: Triple): void {
    const uri = this.uriOf(subject);
    if (uri !== this.subject || this.nodeLines.length + this.edgeLines.length > LONGEST_RUN) this.startSubject(uri);
    this.result.triples++;
    if (object.termType === "Literal") this.addLiteral(predicate.value, object);
    else if (predicate.value === RDF_TYPE && object.termType === "NamedNode" && this.settings.types === "labels") {
      this.nodeLines += `\n${this.numberOf("label", object.value)}`;
    } else
      this.edgeLines += `${uri}\t${this.uriOf(object)}\t${this.settings.task}\t${this.numberOf("type", predicate.value)}\n`;
  }

  finish(): Spilled {
    this.startSubject("");
    this.nodes.flush();
    this.edges.flush();
    return { ...this.result, blocks: this.nodes.blocks };
  }

  private addLiteral(predicate: string, { value, language, datatype }: Term): void {
    const { languages, keepsTags } = this.settings;
    if (language && languages && !languages.some((tag) => `${language}-`.startsWith(`${tag}-`))) {
      this.result.otherLanguages++;
      return;
    }
    const reader = datatype ? READERS.get(datatype) : undefined;
    const typed = reader?.read(value.trim());
    if (reader && !typed) this.result.mistyped++;
    const text = language && keepsTags ? `${value}@${language}` : value;
    this.nodeLines += `\n${this.numberOf("property", predicate)}\t${formatLiteral(text, reader?.type, typed)}`;
  }

  private uriOf({ termType, value }: Term): string {
    return termType === "BlankNode" ? `_:${this.settings.scope}${value}` : value;
  }

  private numberOf(use: Use, iri: string): number {
    const known = this.numbers[use].get(iri);
    if (known !== undefined) return known;
    // A copy, since a slice would keep the whole text that it was cut from.
    const copy = Buffer.from(iri).toString();
    this.numbers[use].set(copy, this.result.iris.length);
    return this.result.iris.push([use, copy]) - 1;
  }

  private startSubject(subject: string): void {
    if (this.subject)
      this.nodes.addTo(partitionOf(this.subject, this.settings.partitions), `\n>${this.subject}${this.nodeLines}`);
    if (this.edgeLines) this.edges.add(this.edgeLines);
    this.subject = subject;
    this.nodeLines = "";
    this.edgeLines = "";
  }
}
