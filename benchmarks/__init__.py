"""Times ogive beside its peers. Each `bench_*` module yields `Workload`s from `workloads()`."""
