import type { Duck } from "../duckdb/duck.js";
import { isGraphFile } from "../plan/dump.js";
import { graphFilesOf, type InputFile, type LoadPlan } from "../plan/plan.js";
import { readBytes } from "../sources/bytes.js";
import { withOrigins } from "../sources/origins.js";
import type { FileSpan, Locator, RecordPlace } from "../staging/staged.js";
import { GraphfoldError } from "../util/errors.js";
import { at } from "../util/lists.js";
import { Progress } from "../util/progress.js";
import { type SourceLines, splitLines } from "./decode.js";
import { openTable } from "./formats/registry.js";

const SHOWN_CHARACTERS = 500;

/** A line of RDF that is not UTF-8 is a reject, which must be shown. */
async function* readLeniently(file: InputFile): AsyncGenerator<string> {
  const decoder = new TextDecoder(file.options.encoding);
  for await (const bytes of readBytes(file)) yield decoder.decode(bytes, { stream: true });
  yield decoder.decode();
}

function stopAsChanged(file: InputFile): never {
  throw new GraphfoldError("stopped", `${file.name} changed while it was read. Run again.`);
}

/** What it takes to find the records of a fold again. It is plain data, so that it can go to a thread. */
export interface LocatedInput extends Pick<LoadPlan, "sources"> {
  graphFiles?: InputFile[];
  spans: FileSpan[];
}

export function locatedInput(plan: LoadPlan, spans: FileSpan[]): LocatedInput {
  return { sources: plan.sources, graphFiles: graphFilesOf(plan), spans };
}

export function fileOf({ sources, graphFiles }: LocatedInput, { source, file }: FileSpan): InputFile {
  return at(graphFiles ?? at(sources, source).files, file);
}

/** Reads a file again only when a record of it is asked for, so clean input never pays for line numbers. */
class InputLocator implements Locator {
  private open?: { span: FileSpan; batches: AsyncGenerator<SourceLines>; batch: SourceLines; firstRecord: number };

  /** The record that was last asked for. */
  private wanted = 0;

  constructor(
    private readonly duck: Duck,
    private readonly input: LocatedInput,
  ) {}

  async find(record: number): Promise<RecordPlace> {
    const holds = ({ firstRecord, records }: FileSpan): boolean => record < firstRecord + records;
    const { spans } = this.input;
    const span = this.open && holds(this.open.span) ? this.open.span : at(spans, spans.findIndex(holds));
    const file = fileOf(this.input, span);
    this.wanted = record;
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

  private async *read(file: InputFile, { source, blocks, firstRecord }: FileSpan): AsyncGenerator<SourceLines> {
    // Such a file may be one line.
    const kept = isGraphFile(file.options.format) ? SHOWN_CHARACTERS : undefined;
    if (this.input.graphFiles) return yield* splitLines(file, readLeniently(file), kept);
    const table = await openTable(this.duck, file, at(this.input.sources, source), new Progress());
    const records = table?.records(blocks, () => this.wanted - firstRecord) ?? [];
    yield* file.origins ? withOrigins(records, file.origins.topic, file.origins.path) : records;
  }
}

/** The files must have been fetched. */
export function withLocator<T>(duck: Duck, input: LocatedInput, work: (locator: Locator) => Promise<T>): Promise<T> {
  return duck.withConnection((own) => {
    const locator = new InputLocator(own, input);
    return work(locator).finally(() => locator.close());
  });
}
