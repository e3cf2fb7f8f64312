import { refuse } from "../errors.js";
import type { InputFile } from "../plan/plan.js";
import type { Progress } from "../progress.js";
import { CsvTable } from "./csv/csv.js";
import type { Table, WantedFields } from "./table.js";

/** Reads only the start of the file. Nothing, for a file that is empty. */
export function openTable(file: InputFile, wanted: WantedFields, progress: Progress): Promise<Table | undefined> {
  if (/\.(json|jsonl|ndjson|parquet|orc|arrow|feather|xlsx?|gz|zst|bz2|zip)$/i.test(file.name)) {
    refuse(`${file.name} is not delimited text, which is all that graphfold reads. Convert it to CSV.`);
  }
  return CsvTable.open(file, wanted, progress);
}
