import type { Duck } from "../duckdb/duck.js";
import { graphFilesOf, type InputFile, type LoadPlan } from "../plan/plan.js";
import type { TopicFile } from "../plan/topic.js";
import { readBytes } from "../sources/bytes.js";
import { withOrigins } from "../sources/origins.js";
import type { Store } from "../sources/store.js";
import type { FileSpan, Locator, RecordPlace } from "../staging/staged.js";
import { GraphfoldError } from "../util/errors.js";
import { at } from "../util/lists.js";
import { Progress } from "../util/progress.js";
import { type SourceLines, splitLines } from "./decode.js";
import { openTable } from "./formats/registry.js";

/** A line of RDF that is not UTF-8 is a reject, which must be shown. */
async function* readLeniently(file: InputFile): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const bytes of readBytes(file)) yield decoder.decode(bytes, { stream: true });
  yield decoder.decode();
}

function stopAsChanged(file: InputFile): never {
  throw new GraphfoldError("stopped", `${file.name} changed while it was read. Run again.`);
}

/** Reads a file again only when a record of it is asked for, so clean input never pays for line numbers. */
export class InputLocator implements Locator {
  private open?: { span: FileSpan; batches: AsyncGenerator<SourceLines>; batch: SourceLines; firstRecord: number };

  constructor(
    private readonly plan: LoadPlan,
    private readonly spans: FileSpan[],
    private readonly duck: Duck,
    private readonly store: Store,
  ) {}

  async find(record: number): Promise<RecordPlace> {
    const holds = ({ firstRecord, records }: FileSpan): boolean => record < firstRecord + records;
    const span = this.open && holds(this.open.span) ? this.open.span : at(this.spans, this.spans.findIndex(holds));
    const file = at(graphFilesOf(this.plan) ?? at(this.plan.sources, span.source).files, span.file);
    if (this.open?.span !== span || record < this.open.firstRecord) {
      await this.close();
      this.open = { span, batches: this.read(file, span), batch: [], firstRecord: span.firstRecord };
    }
    const { open } = this;
    while (record >= open.firstRecord + open.batch.length) {
      this.duck.settings.signal.throwIfAborted();
      const next = await open.batches.next();
      if (next.done) stopAsChanged(file);
      open.firstRecord += open.batch.length;
      open.batch = next.value;
    }
    return { file: file.name, ...(open.batch.at(record - open.firstRecord) ?? stopAsChanged(file)) };
  }

  async close(): Promise<void> {
    await this.open?.batches.return(undefined);
  }

  private async *read(file: TopicFile, { source, blocks }: FileSpan): AsyncGenerator<SourceLines> {
    await this.store.fetch([file]);
    if (graphFilesOf(this.plan)) return yield* splitLines(file, readLeniently(file));
    const records =
      (await openTable(this.duck, file, at(this.plan.sources, source), new Progress()))?.records(blocks) ?? [];
    yield* file.origins ? withOrigins(records, file.origins.topic, file.origins.path) : records;
  }
}
