# shellcheck shell=bash
# Every example, on made-up data.
configure_tests
run_tests tests --suite examples
