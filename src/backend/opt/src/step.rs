//! The names of the steps. [`PIPELINE`](crate::PIPELINE) says when each runs.

use std::fmt;

macro_rules! steps {
    ($($step:ident = $name:literal,)*) => {
        /// Something that is done to a function on its way from lowering to encoding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Step {
            $($step,)*
        }

        impl Step {
            pub const ALL: &[Step] = &[$(Step::$step,)*];

            /// What switches, dumps, timings and internal errors call it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Step::$step => $name,)*
                }
            }
        }
    };
}

steps! {
    // From Go's source, and across functions.
    Lower = "lower",
    Weights = "weights",
    Compact = "compact",
    InlineBody = "inline-body",
    Devirtualise = "devirtualise",
    ShortMemory = "short-memory",
    Inline = "inline",
    Recursion = "recursion",
    Specialise = "specialise",
    SpecialisedCopy = "specialised-copy",
    Escape = "escape",
    Merge = "merge",
    MapCopies = "map-copies",
    Appends = "appends",
    Expand = "expand",
    Race = "race",
    CountEdges = "count-edges",
    Barriers = "barriers",

    // The library's own.
    Addresses = "addresses",
    Convention = "convention",
    Slots = "slots",
    Cranelift = "cranelift",

    // The machine-independent passes.
    Generic = "generic",
    Nilcheck = "nilcheck",
    Deadcode = "deadcode",
    Unroll = "unroll",
    Sroa = "sroa",
    Fuse = "fuse",
    Thread = "thread",
    Words = "words",
    Cse = "cse",
    Bounds = "bounds",
    Promises = "promises",
    Divisible = "divisible",
    Divmod = "divmod",
    Stores = "stores",
    Peel = "peel",
    Carry = "carry",
    Intervals = "intervals",
    Select = "select",
    Combine = "combine",
    Hoist = "hoist",
    Vectorise = "vectorise",
    Stride = "stride",

    // Code generation.
    Variables = "variables",
    Tails = "tails",
    Abi = "abi",
    Halves = "halves",
    Exposure = "exposure",
    Returns = "returns",
    Guesses = "guesses",
    Isel = "isel",
    CheckIsel = "check-isel",
    Schedule = "schedule",
    Flags = "flags",
    Edges = "edges",
    Flow = "flow",
    Instructions = "instructions",
    Frequencies = "frequencies",
    Regalloc = "regalloc",
    Greedy = "greedy",
    Frame = "frame",
    Bare = "bare",
    Emit = "emit",
    Twins = "twins",
    Copies = "copies",
    CheckReads = "check-reads",
    CheckCycles = "check-cycles",
    InlineTree = "inline-tree",
    Tracking = "tracking",
    Locations = "locations",
    Metadata = "metadata",
    Object = "object",
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
