/** Neo4j must own the files of its databases, since it writes to all of them. */
import { lchownSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { refuse } from "../../util/errors.js";

export interface Owner {
  uid: number;
  gid: number;
}

/** The first of these folders that exists and is not root's. Root's say nothing: a package or a mount may have made them. */
function firstOwned(folders: string[]): (Owner & { folder: string }) | undefined {
  for (const folder of folders) {
    const { uid, gid = 0 } = statSync(folder, { throwIfNoEntry: false }) ?? {};
    if (uid) return { folder, uid, gid };
  }
  return undefined;
}

/**
 * The user that root must give new files to. `madeByServer` are folders that show who runs the server, and `around`
 * those that stand in for them before its first start. Only root can give files away, so other users are refused.
 */
export function findOwner(madeByServer: string[], around: string[], otherwise?: Owner): Owner | undefined {
  const user = process.getuid?.();
  if (user === 0) return firstOwned([...madeByServer, ...around]) ?? otherwise;
  const owned = firstOwned(madeByServer);
  if (user !== undefined && owned && owned.uid !== user)
    refuse(
      `Another user owns ${owned.folder}, and Neo4j could not write to your files there. Run graphfold with sudo.`,
    );
  return undefined;
}

/** The folder and all that it holds. Symbolic links are not followed. */
export function giveTo(owner: Owner, folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) giveTo(owner, join(folder, entry.name));
    else lchownSync(join(folder, entry.name), owner.uid, owner.gid);
  }
  lchownSync(folder, owner.uid, owner.gid);
}
