//! Go 1.27.

use crate::object::LinkerNumbers;
use crate::runtime::MapWord;
use crate::{Experiment, GoVersion, Release, Setting};

pub const GO_1_27: Release = Release {
    version: GoVersion(27),
    experiments: &[
        Experiment { name: "regabiwrappers", setting: Setting::Always },
        Experiment { name: "regabiargs", setting: Setting::Always },
        Experiment { name: "dwarf5", setting: Setting::ExceptOn("darwin") },
        Experiment { name: "jsonv2", setting: Setting::OnByDefault },
        Experiment { name: "greenteagc", setting: Setting::OnByDefault },
        Experiment { name: "randomizedheapbase64", setting: Setting::Always },
        Experiment { name: "sizespecializedmalloc", setting: Setting::OnByDefault },
    ],
    linker: LinkerNumbers {
        unit_offset: 98,
        init_order: 102,
        address_index: 105,
        abi_wrapper_flag: 1 << 14,
        linknamed_std_flag: Some(1 << 13),
    },
    // The keys and the elements each have a start and a stride, so that a group could keep them apart.
    map_words: &[
        MapWord::GroupSize,
        MapWord::FirstKey,
        MapWord::SlotSize,
        MapWord::FirstElement,
        MapWord::SlotSize,
        MapWord::ElementInSlot,
    ],
    walks_types: true,
    max_mask_words: 128,
    tiny_allocators: ["runtime.mallocgcTinySC2"; _],
    gopath_godebug: GoVersion(20),
    vet_checks: "atomic,bools,buildtag,directive,errorsas,ifaceassert,nilfunc,printf,slog,stdversion,stringintconv,tests",
    retired_godebug: &[
        ("asynctimerchan", &["1", "2"]),
        ("gotypesalias", &["0"]),
        ("tls10server", &["1"]),
        ("tls3des", &["1"]),
        ("tlskyber", &["0"]),
        ("tlsrsakex", &["1"]),
        ("tlsunsafeekm", &["1"]),
        ("x509keypairleaf", &["0"]),
        ("x509sha1", &["1"]),
    ],
    assembler_std_flag: Some("-std"),
    links_unusual_flags_externally: true,
    windows_threads_flag: "-pthread",
    quotes_response_files: true,
};
