import { ZSTDDecoder } from "zstddec/stream";

/** libzstd's own functions, compiled to WebAssembly. Every argument is an address or a size in `memory`. */
interface Libzstd {
  memory: { buffer: ArrayBuffer };
  malloc(bytes: number): number;
  free(address: number): void;
  ZSTD_createDCtx(): number;
  ZSTD_freeDCtx(context: number): void;
  /** Returns 0 at the end of a frame, more inside one, and an error's code negated. */
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

/** By the codes of zstd_errors.h. */
const ERRORS: Record<number, string> = {
  10: "a frame has no zstd header",
  16: "its window is over 128 MB, the limit; compress it with at most --long=27",
  22: "its checksum does not match",
  32: "it needs a dictionary",
};
const BUFFER_BYTES = 1 << 17;
/** ZSTD_inBuffer and ZSTD_outBuffer are each an address, a size and a position. */
const STRUCT_BYTES = 12;

// The package's own loop ignores libzstd's errors and leaks when it is left early, so only its library is used.
const libzstd = await new Promise<Libzstd>((resolve, reject) => {
  const decoder = new ZSTDDecoder();
  const adopt = decoder._init;
  decoder._init = (loaded): void => {
    adopt(loaded);
    resolve(loaded.instance.exports as unknown as Libzstd);
  };
  decoder.init().catch(reject);
});

/** One stream that is being decompressed. */
class Decompression {
  private readonly context = libzstd.ZSTD_createDCtx();
  private readonly input = libzstd.malloc(2 * (STRUCT_BYTES + BUFFER_BYTES));
  private endsWithFrame = false;

  *feed(bytes: Buffer): Generator<Buffer> {
    const { context, input } = this;
    const output = input + STRUCT_BYTES + BUFFER_BYTES;
    // Views are made anew each time, because growing the memory detaches them.
    const struct = (address: number): Uint32Array => new Uint32Array(libzstd.memory.buffer, address, 3);
    const data = (address: number): Buffer => Buffer.from(libzstd.memory.buffer, address + STRUCT_BYTES, BUFFER_BYTES);
    for (let start = 0; start < bytes.length; start += struct(input)[2] as number) {
      struct(input).set([input + STRUCT_BYTES, bytes.copy(data(input), 0, start), 0]);
      struct(output).set([output + STRUCT_BYTES, BUFFER_BYTES, 0]);
      const result = libzstd.ZSTD_decompressStream(context, output, input);
      if (result < 0) throw new Error(ERRORS[-result] ?? "a block is damaged");
      this.endsWithFrame = result === 0;
      if (struct(output)[2]) yield Buffer.from(data(output).subarray(0, struct(output)[2]));
    }
  }

  checkWhole(): void {
    if (!this.endsWithFrame) throw new Error("unexpected end of file");
  }

  free(): void {
    libzstd.ZSTD_freeDCtx(this.context);
    libzstd.free(this.input);
  }
}

export async function* unzstd(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const stream = new Decompression();
  try {
    for await (const bytes of compressed) yield* stream.feed(bytes);
    stream.checkWhole();
  } finally {
    stream.free();
  }
}

export function unzstdSync(bytes: Buffer): Buffer {
  const stream = new Decompression();
  try {
    const pieces = [...stream.feed(bytes)];
    stream.checkWhole();
    return Buffer.concat(pieces);
  } finally {
    stream.free();
  }
}
