import type { ChangeSet } from "../changes/changeset.js";
import type { Comparison } from "../changes/comparison.js";
import type { Kind } from "../staging/folded.js";
import type { ChunkState } from "../staging/ledger.js";
import type { Chunk, Shards } from "../staging/shards.js";
import { refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { counted } from "../util/wording.js";
import { indexKeys, updateRows } from "./apply.js";
import type { LoadLedger } from "./header.js";
import { countRows, type WriterPool } from "./pool.js";
import { lostEnd } from "./writer.js";

function refuseStrangers(): never {
  return refuse(
    "The database holds nodes that this unfinished load did not write. " +
      "Start again with --restart and either --replace or --merge.",
  );
}

/**
 * The server outranks the ledger. A repair compares chunks with it, completes the rows that are there in part, and
 * doubts more chunks where the counts do not add up. Each method returns the change set that tells which rows are missing.
 */
export class Repair {
  constructor(
    private readonly context: { pool: WriterPool; comparison(lease: string): Promise<Comparison> },
    private readonly lease: string,
    private readonly ledger: LoadLedger,
    private readonly shards: Shards,
  ) {}

  inDoubt(kind: Kind): Promise<ChangeSet | undefined> {
    return this.compare(kind, this.chunksIn(kind, "in doubt"));
  }

  /** Finds the id of every node that was sent. Nodes that the load did not write may mean that this is the wrong database. */
  async allNodes(refusesStrangers: boolean): Promise<ChangeSet | undefined> {
    const [{ pool }, { ledger, shards }] = [this.context, this];
    if (ledger.header.keepsData) return this.compare("nodes", shards.phantoms);
    const sent = this.chunksIn("nodes", "in doubt", "committed");
    if (refusesStrangers && (await this.count("nodes")) > countRows(sent)) refuseStrangers();
    const changes = await this.compare("nodes", sent);
    // A node takes its edges with it, and they may be in any chunk.
    if (this.chunksIn("nodes", "committed").some((chunk) => changes?.lacksRowsOf("nodes", chunk)))
      await ledger.record({ event: "doubt", chunks: "sent" });
    const found = changes?.rows("matched") ?? 0;
    let stored = await this.count("nodes");
    // A statement that fails without rollback can leave one bare node.
    if (pool.target.deleteBareNodes && stored > found && stored - found <= this.chunksIn("nodes", "in doubt").length) {
      await pool.target.deleteBareNodes([...new Set(pool.folded.nodeGroups.flatMap(({ labels }) => labels))]);
      stored = await this.count("nodes");
    }
    if (stored <= found) return changes;
    if (refusesStrangers) refuseStrangers();
    return this.doubtAll("nodes", changes);
  }

  /** For a time with no lease, in which someone may have written or deleted the edges of any chunk. */
  async allEdges(): Promise<ChangeSet | undefined> {
    const changes = await this.inDoubt("edges");
    const known = countRows(this.chunksIn("edges", "committed")) + (changes?.rows("matched", ["edges"]) ?? 0);
    return (await this.count("relationships")) === known ? changes : this.doubtAll("edges", changes);
  }

  private async doubtAll(kind: Kind, changes?: ChangeSet): Promise<ChangeSet | undefined> {
    await this.ledger.record({ event: "doubt", chunks: "all" });
    return changes?.[kind].firstRows.size === this.shards[kind].length ? changes : this.inDoubt(kind);
  }

  private chunksIn(kind: Kind, ...states: ChunkState[]): Chunk[] {
    return this.shards[kind].filter(({ id }) => states.includes(this.ledger.stateOf(id)));
  }

  private async count(of: "nodes" | "relationships"): Promise<number> {
    return at(await this.context.pool.target.count([{ of }]), 0);
  }

  private async compare(kind: Kind, chunks: Chunk[]): Promise<ChangeSet | undefined> {
    if (chunks.length === 0) return undefined;
    const { pool } = this.context;
    if (kind === "nodes") await indexKeys(pool);
    const comparison = await this.context.comparison(this.lease);
    const { changes } = comparison;
    const compare = (): Promise<void> => comparison[kind === "nodes" ? "compareNodes" : "compareEdges"](chunks);
    await pool.progress.during("survey", compare, countRows(chunks));
    if (kind === "edges" && changes.rows("matched") + changes.rows("created") < countRows(chunks)) throw lostEnd();
    const { alteration, addition } = changes[kind].notes;
    // With no bookmarks, what looks like an addition may be the old graph, in a copy from before the wipe.
    const mayBeOld = addition && this.ledger.header.mode === "replace" && !pool.target.bookmarks;
    if (alteration || mayBeOld) await this.ledger.record({ event: "altered" });
    await updateRows(pool, this.lease, changes, kind);
    if (!addition) return changes;
    // An edge is named by its nodes.
    if (kind === "edges") await comparison.compareNodes(this.shards.nodes);
    const example = (await comparison.describe("addition", 1)).at(-1);
    pool.progress.notice(
      `Another client has added properties to ${counted(addition.count, "row")}, and they stay: ${example}.`,
    );
    return changes;
  }
}
