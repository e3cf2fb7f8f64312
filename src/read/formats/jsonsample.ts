import type { InputFile } from "../../plan/plan.js";
import { EMPTY_LIST, fitsType, type JsonType, jsonTypeOf } from "../../values/parse/jsontypes.js";
import type { FixedType } from "../../values/types.js";
import { blocksOf } from "../scan/blocks.js";
import type { RecordSink } from "../scan/fields.js";
import { scanPart } from "../scan/task.js";
import type { JsonRules } from "./jsonrecords.js";

const SAMPLE_BYTES = 1 << 18;

/** For each of the scanner's positions, the one type that its values have at the start of the file, if there is one. */
export async function sampleTypes(
  file: InputFile,
  rules: JsonRules,
  positions: number[],
): Promise<(FixedType | undefined)[]> {
  const seen = positions.map(() => new Set<JsonType | undefined>());
  const sink: RecordSink = {
    add({ bytes, starts, ends }, blank, problem) {
      if (blank || problem !== undefined) return;
      for (const [index, position] of positions.entries()) {
        const [start = -1, end = -1] = [starts[position], ends[position]];
        if (start >= 0) seen[index]?.add(jsonTypeOf(bytes, start, end));
      }
    },
  };
  for await (const block of blocksOf(file, SAMPLE_BYTES, rules.layout !== "lines")) {
    scanPart({ block, before: new Uint8Array(), toSkip: 0 }, rules, sink);
    break;
  }
  return seen.map((types) => {
    const type = [...types].find((each): each is FixedType => each !== EMPTY_LIST);
    return type && [...types].every((each) => fitsType(each, type)) ? type : undefined;
  });
}
