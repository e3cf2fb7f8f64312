import { mkdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type RunContext, readerOf } from "../run/context.js";
import { chooseMode, type LoadMode } from "../run/mode.js";
import type { Folded, GroupCounts } from "../staging/folded.js";
import { Ledger } from "../staging/ledger.js";
import { askCounts, expectationsFor, foldedCounts } from "../targets/counts.js";
import { WRITES_ANYTHING } from "../targets/lease.js";
import type { MemgraphTarget } from "../targets/memgraph/memgraph.js";
import { putBack } from "../targets/memgraph/modes.js";
import { joinSchemas, type MemgraphSchema } from "../targets/memgraph/schema.js";
import { lateIndexes } from "../targets/memgraph/search.js";
import { checkSnapshot } from "../targets/memgraph/snapshot/check.js";
import { recoverSnapshot, refuseShiftedTimes, schemaToKeep } from "../targets/memgraph/snapshot/recover.js";
import { writeSnapshot } from "../targets/memgraph/snapshot/write.js";
import { askedIndexes } from "../targets/schema.js";
import { atPath } from "../util/errors.js";
import { sum } from "../util/lists.js";
import { expectationsOf, headerFor, type LedgerHeader, wrongCounts } from "../write/header.js";
import type { AcceptedFold, Destination } from "./destination.js";
import { type ServerContext, ServerReader } from "./serverreader.js";

/** Writes the file and reads it back. Returns its format. */
export function buildSnapshot(
  run: RunContext,
  { folded, accepted }: AcceptedFold,
  path: string,
  schema: MemgraphSchema,
): Promise<number> {
  const { progress, settings } = run;
  const expected = { vertices: folded.vertexCount, edges: sum(accepted.edgeGroups.map((group) => group.folded)) };
  const build = async (): Promise<number> => {
    const format = await readerOf(
      run,
      folded,
    )((reader) => writeSnapshot(reader, path, schema, (rows) => progress.advance(rows)));
    await checkSnapshot(path, expected, settings.signal);
    return format;
  };
  return progress.during("shard", build, expected.vertices + expected.edges).catch(atPath(path));
}

/** A running Memgraph, which takes the whole graph at once as a snapshot. */
export class SnapshotDestination extends ServerReader implements Destination {
  /** The file, here and as the server sees it. */
  private readonly paths: { own: string; server: string; folder: string };
  private mode: LoadMode = { mode: "fill", state: "fresh" };
  private hasFold = false;
  private format = 0;

  constructor(
    context: ServerContext,
    private readonly run: RunContext,
    private readonly target: MemgraphTarget,
  ) {
    super(context);
    const [, own = "", server] =
      /^(.*?)(?::(\/.*))?$/s.exec(run.settings.serverDir ?? run.staging.path("snapshot")) ?? [];
    const [folder, name] = [resolve(own), `graphfold-${run.staging.id}.snapshot`];
    this.paths = { folder, own: join(folder, name), server: join(server ?? folder, name) };
  }

  inspect(hasFold: boolean): Promise<LoadMode> {
    this.hasFold = hasFold;
    return this.context.session.retry(() => this.chooseMode());
  }

  claim(folded: Folded): Promise<LoadMode> {
    this.context.session.lease.scope = WRITES_ANYTHING;
    return this.pool(folded).retry(() => this.chooseMode());
  }

  async checkFit(folded: Folded): Promise<void> {
    if (this.mode.state === "finished") return;
    await this.checkSchema(folded, false);
    await this.pool(folded).retry(async () => {
      await schemaToKeep(this.target, askedIndexes(this.run, folded));
      await this.context.reader(folded)((reader) => refuseShiftedTimes(this.target, reader));
    });
  }

  override async findStored(): Promise<number[]> {
    return [];
  }

  async prepare(graph: AcceptedFold): Promise<void> {
    const { target, run, paths } = this;
    const schema = await this.pool(graph.folded).retry(async () => {
      await this.context.session.lease.suspendForDdl(() => putBack(target.context, target.version));
      const indexes = askedIndexes(run, graph.folded);
      const own = await target.schemaFor(indexes);
      return joinSchemas(await schemaToKeep(target, indexes), own);
    });
    await mkdir(paths.folder, { recursive: true }).catch(atPath(paths.folder));
    this.format = await buildSnapshot(run, graph, paths.own, schema);
  }

  async write({ folded, accepted }: AcceptedFold): Promise<GroupCounts> {
    const { session, ledgerFile, progress } = this.context;
    const shape = { ...folded, ...accepted };
    const expected = expectationsFor(shape, foldedCounts(shape));
    const header = headerFor("fill", expected, { identity: await this.target.identity(), accepted });
    this.hasFold = true;
    await ledgerFile.remove();
    const recover = async (): Promise<void> => {
      // Someone may have written since the last look, and a reply may have been lost.
      const { mode, state } = await this.chooseMode();
      if (state === "finished") return;
      // Beside an old graph, a ledger would pass that off as this load's.
      if (mode === "fill") await Ledger.begin(ledgerFile, header);
      await session.lease.suspendForDdl(() => recoverSnapshot(this.target, this.paths.server, this.format));
    };
    await progress.during("importer", () => this.pool(folded).retry(recover));
    await (await Ledger.begin(ledgerFile, header)).record({ event: "finish" });
    await this.pool(folded).pollMemory();
    return foldedCounts(shape);
  }

  override async verify(graph: AcceptedFold): Promise<GroupCounts> {
    const counted = await this.expectCounts(graph);
    return this.context.settings.verify === "counts" ? counted : this.expectValues(graph);
  }

  /** Also after a recovery that outlived its client. */
  async confirm({ folded }: AcceptedFold): Promise<undefined> {
    const indexes = lateIndexes(askedIndexes(this.run, folded));
    const add = (): Promise<boolean> =>
      this.context.session.lease.suspendForDdl(() => this.target.addLateIndexes(indexes));
    if (indexes.length > 0) await this.context.progress.during("indexes", () => this.pool(folded).retry(add));
  }

  override async close(): Promise<void> {
    await rm(this.paths.own, { force: true }).finally(() => super.close());
  }

  /** A recovery goes on when its client is killed. The counts then tell that it is done. */
  private async chooseMode(): Promise<LoadMode> {
    const { session, ledgerFile } = this.context;
    const { target } = this;
    const identity = await session.checkIdentity();
    const isEmpty = await target.isEmpty();
    const ledger = this.hasFold && !isEmpty ? await Ledger.read<LedgerHeader>(ledgerFile) : undefined;
    const isOurs = ledger?.header.identity.some((entry) => identity.includes(entry)) && !ledger.header.keepsData;
    const isDone =
      isOurs &&
      (ledger?.finished ||
        (ledger?.stateOf(0) === "unwritten" &&
          wrongCounts(ledger.header, await askCounts(target, expectationsOf(ledger.header))).length === 0));
    const earlier: LoadMode | undefined = isDone ? { mode: "fill", state: "finished" } : undefined;
    this.mode = chooseMode(this.context, { name: `The database at ${target.uri}`, isEmpty, canMerge: false, earlier });
    return this.mode;
  }
}
