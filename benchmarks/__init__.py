"""Speed and quality beside the peers. Each script takes a data folder; docs/benchmarks.md has the figures."""
