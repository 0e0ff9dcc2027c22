// SHIM: the cache is `docker/setup_cache.rs`. This file goes with its `mod` line.
