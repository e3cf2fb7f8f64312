import { fileOf } from "./duckdb.js";

/** The names are those that deltalake and pyiceberg give, and for Hudi those of its manual. */
export const TABLES = [
  { format: "Delta Lake", log: "_delta_log/00000000000000000000.json", partition: "lake/t/year=2024" },
  {
    format: "Iceberg",
    log: "metadata/00000-b36d1dcd-b7da-4df7-bd74-e693e51dd6d2.metadata.json",
    partition: "lake/t/data/year=2024",
  },
  { format: "Hudi", log: ".hoodie/hoodie.properties", partition: "lake/t/2024/01" },
];

export async function tableFiles({ log, partition }) {
  return { [`lake/t/${log}`]: "{}", [`${partition}/part-0.parquet`]: await fileOf("SELECT 1 AS id") };
}

/** What a Spark job leaves when one of its tasks dies. */
export async function jobFiles() {
  return {
    "spark/out/_SUCCESS": "",
    "spark/out/part-0.parquet": await fileOf("SELECT 1 AS id"),
    "spark/out/_temporary/0/_temporary/attempt_1/part-1.parquet": await fileOf("SELECT 2 AS id"),
  };
}
