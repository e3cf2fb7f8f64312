/** Ends the output with one plain line that any CI can read. */
export default class Tally {
  onTestRunEnd(modules) {
    const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
    console.log(`${count("passed")} passed, ${count("failed")} failed, ${count("skipped")} skipped`);
  }
}
