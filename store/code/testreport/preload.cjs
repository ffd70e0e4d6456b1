// Adds the options for a machine-readable report if this process is a known test runner. The module is also the mocha reporter.
'use strict';

const { createRequire } = require('module');
const { existsSync, readFileSync, realpathSync } = require('fs');
const { tmpdir } = require('os');

const runnerPattern = /node_modules\/(?:\.bin\/_?)?(jest|vitest|mocha|ava)(?:\/(?:bin\/_?\1|\1|entrypoints\/cli)(?:\.[cm]?js)?)?$/;
const [, runner] = runnerPattern.exec(process.argv[1] || '') || [];
if (runner) {
  const hasOption = (pattern) => process.argv.some((argument) => pattern.test(argument));
  const reportPath = `${tmpdir()}/spiral-report-${process.pid}.json`;
  const options = {
    jest: hasOption(/^--(json|outputFile)/) ? [] : ['--json'],
    vitest: hasOption(/^--outputFile/) ? [] : [...(hasOption(/^--reporter/) ? [] : ['--reporter=default']), '--reporter=json', `--outputFile.json=${reportPath}`],
    mocha: ['--reporter', __filename],
    ava: hasOption(/^(--tap|-t)$/) ? [] : ['--tap'],
  }[runner];
  const terminatorIndex = process.argv.indexOf('--');
  process.argv.splice(terminatorIndex < 0 ? process.argv.length : terminatorIndex, 0, ...options);
  process.on('exit', () => existsSync(reportPath) && console.log(readFileSync(reportPath, 'utf8')));
  // A test that starts a runner itself must get that runner's normal output.
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || '').replace(`--require "${__filename}"`, '');
}

// Prints mocha's spec report, and then the results in the JSON format of jest.
module.exports = function reportMochaResults(mochaRunner, options) {
  const mocha = createRequire(realpathSync(process.argv[1]))('mocha');
  new (mocha.default || mocha).reporters.Spec(mochaRunner, options);
  const report = { numRuntimeErrorTestSuites: 0, testResults: [] };
  for (const [event, status] of [['pass', 'passed'], ['fail', 'failed'], ['pending', 'pending']]) {
    mochaRunner.on(event, (test) => {
      if (test.type === 'test') {
        report.testResults.push({ name: test.file, assertionResults: [{ fullName: test.fullTitle(), status }] });
      } else {
        report.numRuntimeErrorTestSuites++;
      }
    });
  }
  mochaRunner.once('end', () => {
    if (report.testResults.length < mochaRunner.total) {
      report.numRuntimeErrorTestSuites++;
    }
    console.log(JSON.stringify(report));
  });
};
