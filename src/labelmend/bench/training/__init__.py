"""The training benchmarks: cells, a resumable runner, and the suites made of them."""
