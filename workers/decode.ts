import { type Block, blocksOf } from "../src/read/scan/blocks.js";
import { serveTasks } from "../src/util/pool.js";

/** The file that this thread is decoding. */
let blocks: AsyncGenerator<Block> | undefined;

export default serveTasks({
  open(given: Parameters<typeof blocksOf>): void {
    blocks = blocksOf(...given);
  },
  next: async (): Promise<Block | undefined> => (await blocks?.next())?.value,
});
