import type { Tags } from "../target.js";
import type { Connection } from "./connection.js";

/** One of graphfold's, as a server lists it. */
export interface ListedTransaction {
  id: string;
  tags: Tags;
  isTerminated: boolean;
}

/** Memgraph takes no filter, and does not tell a transaction's database. */
export async function memgraphTransactions(connection: Connection): Promise<ListedTransaction[]> {
  type Row = { transaction_id: string; metadata: Tags; status?: string };
  return (await connection.query<Row>("SHOW TRANSACTIONS"))
    .filter(({ metadata }) => metadata.graphfold !== undefined)
    .map((row) => ({ id: row.transaction_id, tags: row.metadata, isTerminated: /^terminat/.test(row.status ?? "") }));
}

export const SHOW_TRANSACTIONS = `SHOW TRANSACTIONS YIELD database, transactionId, metaData, status
    WHERE database = $database AND metaData.graphfold IS NOT NULL
    RETURN transactionId AS id, metaData AS tags, status STARTS WITH 'Terminated' AS isTerminated`;

export function neo4jTransactions(connection: Connection, database: string): Promise<ListedTransaction[]> {
  return connection.query({ text: SHOW_TRANSACTIONS, parameters: { database } });
}
