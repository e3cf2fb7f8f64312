import type { InputFile } from "../src/plan/plan.js";
import { type Block, blocksOf } from "../src/read/scan/blocks.js";
import { serveTasks } from "../src/util/pool.js";

/** The file that this thread is decoding. */
let blocks: AsyncGenerator<Block> | undefined;

export default serveTasks({
  open({ file, blockBytes }: { file: InputFile; blockBytes: number }): void {
    blocks = blocksOf(file, blockBytes);
  },
  next: async (): Promise<Block | undefined> => (await blocks?.next())?.value,
});
