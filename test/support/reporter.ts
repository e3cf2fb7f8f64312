/** What the project cannot install, and the tests that need it. */
const OUTSIDE = {
  GRAPHFOLD_TEST_DATA: "public data",
  GRAPHFOLD_TEST_MEMGRAPH: "a real Memgraph",
};

/** Ends the output with what did not run, by name, and with one plain line that any CI can read. */
export default class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
  }

  onTestRunEnd(modules) {
    const tests = (state) => modules.flatMap((module) => [...module.children.allTests(state)]);
    // With -t, all that does not match counts as skipped.
    if (!this.vitest.config.testNamePattern) {
      for (const { module, fullName } of tests("skipped"))
        console.log(`Skipped: ${module.relativeModuleId} > ${fullName}`);
    }
    for (const [variable, what] of Object.entries(OUTSIDE)) {
      if (!process.env[variable]) console.log(`${variable} is not set, so no test used ${what}.`);
    }
    console.log(["passed", "failed", "skipped"].map((state) => `${tests(state).length} ${state}`).join(", "));
  }
}
