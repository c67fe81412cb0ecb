//! Go 1.26.

use crate::object::LinkerNumbers;
use crate::runtime::MapWord;
use crate::{Experiment, GoVersion, Release, Setting};

pub const GO_1_26: Release = Release {
    version: GoVersion(26),
    experiments: &[
        Experiment { name: "regabiwrappers", setting: Setting::Always },
        Experiment { name: "regabiargs", setting: Setting::Always },
        Experiment { name: "dwarf5", setting: Setting::ExceptOn("darwin") },
        Experiment { name: "jsonv2", setting: Setting::OffByDefault },
        Experiment { name: "greenteagc", setting: Setting::OnByDefault },
        Experiment { name: "randomizedheapbase64", setting: Setting::Always },
        Experiment { name: "sizespecializedmalloc", setting: Setting::OffByDefault },
    ],
    linker: LinkerNumbers {
        unit_offset: 95,
        init_order: 99,
        address_index: 102,
        abi_wrapper_flag: 1 << 13,
        linknamed_std_flag: None,
    },
    map_words: &[MapWord::GroupSize, MapWord::SlotSize, MapWord::ElementInSlot],
    walks_types: false,
    max_mask_words: 16384,
    tiny_allocators: [
        "runtime.mallocgcTinySize1",
        "runtime.mallocgcTinySize2",
        "runtime.mallocgcTinySize3",
        "runtime.mallocgcTinySize4",
        "runtime.mallocgcTinySize5",
        "runtime.mallocgcTinySize6",
        "runtime.mallocgcTinySize7",
        "runtime.mallocgcTinySize8",
        "runtime.mallocgcTinySize9",
        "runtime.mallocgcTinySize10",
        "runtime.mallocgcTinySize11",
        "runtime.mallocgcTinySize12",
        "runtime.mallocgcTinySize13",
        "runtime.mallocgcTinySize14",
        "runtime.mallocgcTinySize15",
    ],
    gopath_godebug: GoVersion(16),
    vet_checks: "atomic,bools,buildtag,directive,errorsas,ifaceassert,nilfunc,printf,slog,stringintconv,tests",
    retired_godebug: &[],
    assembler_std_flag: None,
    links_unusual_flags_externally: false,
    windows_threads_flag: "-mthreads",
    quotes_response_files: false,
};
