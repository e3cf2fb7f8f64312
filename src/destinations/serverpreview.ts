import type { Folded } from "../staging/folded.js";
import { zeroCounts } from "../staging/rowcounts.js";
import { EXAMPLES } from "../targets/counts.js";
import { refuse } from "../util/errors.js";
import { Diff } from "../write/diff/diff.js";
import { refuseKeyless } from "../write/keyless.js";
import { checkDeleteLimit } from "./deletelimit.js";
import type { AcceptedFold, Changes, Preview } from "./destination.js";
import { ServerReader } from "./serverreader.js";

/** A dry run, for a Neo4j or a Memgraph. For `--replace`, it tells how the graph would differ afterwards. */
export class ServerPreview extends ServerReader implements Preview {
  private survey?: { diff: Diff; stored: number[] };

  override async findStored(folded: Folded): Promise<number[]> {
    const { settings, progress, sharder, ownership } = this.context;
    if (settings.merge) refuseKeyless(folded);
    const changedType = !settings.replace && (await this.findChangedType(folded));
    if (changedType) progress.notice(`${changedType} Without --dry-run, it would stop.`);
    await this.learnStorage(folded);
    const removal = settings.replace ? { marks: [], owned: await ownership(folded) } : await this.removalPlan(folded);
    const diff = new Diff(this.pool(folded), sharder(folded, "verify"), {
      policy: settings.merge ? folded.onDuplicate : "sync",
      removal,
      baseline: await this.baseline(folded),
      describes: ["created", "changed", "refusal", "match"],
      phase: "survey",
    });
    this.survey = { diff, stored: await diff.compareNodes() };
    return this.survey.stored;
  }

  async preview({ folded }: AcceptedFold): Promise<Changes> {
    const { settings, progress } = this.context;
    const { diff, stored } = this.survey ?? refuse("Nothing has been compared.");
    let [deleted, gone]: [Changes["deleted"], string[]] = [zeroCounts(folded), []];
    await diff.compareEdges(stored, async (removal) => {
      if (removal) [deleted, gone] = [removal.counts(), await removal.examples()];
    });
    await checkDeleteLimit(this.context, deleted, diff.storedRows(), async () => gone);
    const [refusal, match] = [diff.first("refusal"), diff.first("match")];
    if (refusal && !settings.replace) progress.notice(`${refusal} Without --dry-run, it would stop.`);
    if (match && settings.merge && folded.onDuplicate === "fail")
      progress.notice(
        `${match} is already in the database, and the duplicate policy is fail. Without --dry-run, it would stop.`,
      );
    const examplesOf = (note: "created" | "changed"): string[] =>
      (["nodes", "edges"] as const).flatMap((kind) => diff.total([kind]).notes[note]?.first.slice(0, EXAMPLES) ?? []);
    return {
      created: diff.byGroup("created"),
      changed: diff.byGroup("changed"),
      deleted,
      examples: { created: examplesOf("created"), changed: examplesOf("changed"), deleted: gone },
    };
  }
}
