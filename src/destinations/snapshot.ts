import { mkdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type RunContext, readerOf } from "../run/context.js";
import { chooseMode, type LoadMode } from "../run/mode.js";
import type { GroupCounts } from "../staging/folded.js";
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
import type { AcceptedFold, Changes, Destination, Offer, ServerReport } from "./destination.js";
import { ServerAccess, type ServerContext } from "./serveraccess.js";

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
export class SnapshotDestination implements Destination {
  /** The file, here and as the server sees it. */
  private readonly paths: { own: string; server: string; folder: string };
  private readonly server: ServerAccess;

  constructor(
    private readonly context: ServerContext,
    private readonly run: RunContext,
    private readonly target: MemgraphTarget,
  ) {
    this.server = new ServerAccess(context);
    const [, own = "", server] =
      /^(.*?)(?::(\/.*))?$/s.exec(run.settings.serverDir ?? run.staging.path("snapshot")) ?? [];
    const [folder, name] = [resolve(own), `graphfold-${run.staging.id}.snapshot`];
    this.paths = { folder, own: join(folder, name), server: join(server ?? folder, name) };
  }

  open(isKept: boolean): Promise<LoadMode> {
    return this.context.session.retry(() => this.chooseMode(isKept));
  }

  async changes({ folded, isKept, accept }: Offer): Promise<Changes> {
    const pool = this.server.pool(folded);
    this.context.session.lease.scope = WRITES_ANYTHING;
    const mode = await pool.retry(() => this.chooseMode(isKept));
    if (mode.state !== "finished") {
      await this.server.checkSchema(folded, false);
      await pool.retry(async () => {
        await schemaToKeep(this.target, askedIndexes(this.run, folded));
        await this.context.reader(folded)((reader) => refuseShiftedTimes(this.target, reader));
      });
    }
    return { ...mode, folded, accepted: await accept() };
  }

  async apply(changes: Changes): Promise<Changes> {
    const [{ ledgerFile, progress }, { folded, accepted }] = [this.context, changes];
    const [pool, shape, format] = [this.server.pool(folded), { ...folded, ...accepted }, await this.build(changes)];
    const expected = expectationsFor(shape, foldedCounts(shape));
    const header = headerFor("fill", expected, { identity: await this.target.identity(), accepted });
    await ledgerFile.remove();
    const recover = async (): Promise<void> => {
      // Someone may have written since the last look, and a reply may have been lost.
      const { mode, state } = await this.chooseMode(true);
      if (state === "finished") return;
      // Beside an old graph, a ledger would pass that off as this load's.
      if (mode === "fill") await Ledger.begin(ledgerFile, header);
      await pool.withSchema(() => recoverSnapshot(this.target, this.paths.server, format));
    };
    await progress.during("importer", () => pool.retry(recover));
    await (await Ledger.begin(ledgerFile, header)).record({ event: "finish" });
    await pool.pollMemory();
    return { ...changes, written: { created: foldedCounts(shape) } };
  }

  async verify(graph: Changes): Promise<GroupCounts> {
    const [{ server }, { settings, progress }] = [this, this.context];
    const counted = await server.expectCounts(graph);
    const verified = settings.verify === "counts" ? counted : await server.expectValues(graph);
    // Also after a recovery that outlived its client.
    const [indexes, pool] = [lateIndexes(askedIndexes(this.run, graph.folded)), server.pool(graph.folded)];
    const add = (): Promise<boolean> => pool.withSchema(() => this.target.addLateIndexes(indexes));
    if (indexes.length > 0) await progress.during("indexes", () => pool.retry(add));
    return verified;
  }

  close(): Promise<ServerReport> {
    return this.server.close().finally(() => rm(this.paths.own, { force: true }));
  }

  /** Returns the file's format. */
  private async build(graph: AcceptedFold): Promise<number> {
    const [{ target, run, paths }, pool] = [this, this.server.pool(graph.folded)];
    const schema = await pool.retry(async () => {
      await pool.withSchema(() => putBack(target.context, target.version));
      const indexes = askedIndexes(run, graph.folded);
      const own = await target.schemaFor(indexes);
      return joinSchemas(await schemaToKeep(target, indexes), own);
    });
    await mkdir(paths.folder, { recursive: true }).catch(atPath(paths.folder));
    return buildSnapshot(run, graph, paths.own, schema);
  }

  /** A recovery goes on when its client is killed. The counts then tell that it is done. */
  private async chooseMode(isKept: boolean): Promise<LoadMode> {
    const { session, ledgerFile } = this.context;
    const { target } = this;
    const identity = await session.checkIdentity();
    const isEmpty = await target.isEmpty();
    const ledger = isKept && !isEmpty ? await Ledger.read<LedgerHeader>(ledgerFile) : undefined;
    const isOurs = ledger?.header.identity.some((entry) => identity.includes(entry)) && !ledger.header.keepsData;
    const isDone =
      isOurs &&
      (ledger?.finished ||
        (ledger?.stateOf(0) === "unwritten" &&
          wrongCounts(ledger.header, await askCounts(target, expectationsOf(ledger.header))).length === 0));
    const earlier: LoadMode | undefined = isDone ? { mode: "fill", state: "finished" } : undefined;
    return chooseMode(this.context, { name: `The database at ${target.uri}`, isEmpty, canMerge: false, earlier });
  }
}
