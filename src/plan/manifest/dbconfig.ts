import * as z from "zod";
import { ignored, keys } from "./grammar/keys.js";
import { readYaml } from "./yaml.js";

const text = z.string().optional();
const schema = keys({
  db_type: z.enum(["neo4j", "memgraph"], "graphfold loads into neo4j and memgraph only.").optional(),
  uri: text,
  username: text,
  password: text,
  database: text,
  request_timeout: ignored,
  bulk: keys({
    chunk_size: z.int().optional(),
    parallelism: z.int().optional(),
    memory_limit: z.union([z.string(), z.int()]).optional(),
    fold_threads: ignored,
  }).optional(),
});

export interface DbConfig {
  to?: string;
  user?: string;
  password?: string;
  database?: string;
  chunkSize?: number;
  workers?: number;
  memoryLimit?: string | number;
}

/** GraFlo's `db.yaml`, under the names of graphfold's options. */
export async function readDbConfig(file: string): Promise<DbConfig> {
  const { uri, username, password, database, bulk } = (await readYaml(file, schema, true)).data;
  const sizes = { chunkSize: bulk?.chunk_size, workers: bulk?.parallelism, memoryLimit: bulk?.memory_limit };
  return { to: uri, user: username, password, database, ...sizes };
}
