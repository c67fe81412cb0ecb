//! The packages of the standard library that are compiled unlike the rest.

/// Whether the package's code may run before the heap exists, or where the scheduler must not interrupt it.
pub fn is_runtime_package(path: &str) -> bool {
    const BELOW_INTERNAL_RUNTIME: &str =
        "atomic cgroup exithook gc gc/scan maps math sys syscall/linux syscall/windows";
    const BELOW_INTERNAL: &str = "abi bytealg byteorder chacha8rand coverage/rtcov cpu goarch godebugs goexperiment \
        goos profilerecord strconv stringslite";
    let is_among =
        |prefix, list: &str| path.strip_prefix(prefix).is_some_and(|it| list.split(' ').any(|one| one == it));
    path == "runtime" || is_among("internal/runtime/", BELOW_INTERNAL_RUNTIME) || is_among("internal/", BELOW_INTERNAL)
}

/// Whether the linker looks up the descriptors of this package's types by name, to write debugging information.
pub fn linker_reads_types_of(path: &str) -> bool {
    matches!(path, "runtime" | "internal/abi" | "internal/runtime/maps")
}

/// Whether the package is a part of the FIPS 140 module. A hash of that module's code and data is taken at link time
/// and again at run time, so its data may hold no address that loading changes.
pub fn is_in_fips_module(path: &str) -> bool {
    path.strip_prefix("crypto/internal/fips140").is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether the package's accesses are reported to the race detector. Those of the detector and of the
/// synchronisation primitives would look like races.
pub fn is_watched_package(path: &str) -> bool {
    !matches!(path, "runtime/race" | "sync" | "sync/atomic" | "internal/sync")
}

/// Whether the package's branches guide the fuzzer. These are run by the fuzzer itself, between the inputs.
pub fn guides_fuzzer(path: &str) -> bool {
    const FUZZERS_OWN: &str = "context internal/fuzz internal/godebug internal/sync reflect sync sync/atomic syscall \
        testing time";
    !is_runtime_package(path) && FUZZERS_OWN.split(' ').all(|own| own != path)
}
