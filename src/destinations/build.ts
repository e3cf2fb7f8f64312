import { statSync } from "node:fs";
import { chmod, chown, mkdir, readdir, rename, rm } from "node:fs/promises";
import { join, sep } from "node:path";
import type { StagingDirectory } from "../staging/directory.js";
import { flushFolder } from "../staging/files.js";
import { tryLock } from "../staging/lock.js";
import { atPath, refuse } from "../util/errors.js";
import { realPath } from "../util/paths.js";
import { PARTIAL_SUFFIX } from "../util/replace.js";

/**
 * Files under construction. They are made in a hidden folder beside their final place, and renamed into it once they
 * are verified, so a run that stops leaves what was there before. A lock keeps a second run from the same place.
 */
export class Build {
  /** Where the files are made. */
  readonly folder: string;
  private readonly lockPath: string;
  private unlock?: () => void;

  constructor(
    private readonly finalFolder: string,
    private readonly name: string,
  ) {
    this.folder = join(finalFolder, `.${name}${PARTIAL_SUFFIX}`);
    this.lockPath = join(finalFolder, `.${name}.lock`);
  }

  /** Whether this entry of the final folder is a build's own, which a killed run may have left. */
  owns(entry: string): boolean {
    return [this.folder, this.lockPath].includes(join(this.finalFolder, entry));
  }

  refuseInside({ root }: StagingDirectory): void {
    if (!(realPath(this.finalFolder) + sep).startsWith(root + sep)) return;
    refuse(`The output would lie in the staging directory ${root}, where graphfold deletes files. Put it elsewhere.`);
  }

  async begin(): Promise<void> {
    await mkdir(this.finalFolder, { recursive: true });
    this.unlock =
      (await tryLock(this.lockPath).catch(atPath(this.finalFolder))) ??
      refuse(`Another graphfold is writing ${this.name} in ${this.finalFolder}. Wait for it to end.`);
    await rm(this.folder, { recursive: true, force: true });
    await mkdir(this.folder, { mode: 0o700 });
  }

  /** A file that is replaced hands on its permissions, and its owner where this user may give a file away. */
  async commit(): Promise<void> {
    await flushFolder(this.folder).catch(atPath(this.finalFolder));
    for (const entry of await readdir(this.folder)) {
      const [built, final] = [join(this.folder, entry), join(this.finalFolder, entry)];
      const old = statSync(final, { throwIfNoEntry: false });
      if (old) await chmod(built, old.mode).then(() => chown(built, old.uid, old.gid).catch(() => {}));
      await rename(built, final);
    }
  }

  async close(): Promise<void> {
    if (!this.unlock) return;
    await rm(this.folder, { recursive: true, force: true });
    await rm(this.lockPath, { force: true }).finally(this.unlock);
    this.unlock = undefined;
  }
}
