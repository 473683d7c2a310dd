#!/usr/bin/env bash
# lull-report on made-up logs, on real ones, and in a browser.
exec python3 -B tests/report/run_cases.py reading advice real browser
