"""Runs the named modules' cases, and prints a line for each that ci/run-tests counts."""
import sys
import unittest


class Result(unittest.TestResult):
    def addSuccess(self, test: unittest.TestCase) -> None:
        print("ok", test.id())


result = Result()
unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]).run(result)
for test, trace in result.failures + result.errors:
    print("not ok", test.id(), "\n  " + trace.replace("\n", "\n  "))
sys.exit(not (result.wasSuccessful() and result.testsRun))
