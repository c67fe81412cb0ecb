//! One of ingot's own rules, on random operands: as it is written, and as its generated matcher applies it.

#![no_main]

use std::sync::LazyLock;

use ingot_fuzz::Campaign;
use ingot_prove::{Random, Status, Suite};

static OWN: LazyLock<Suite> = LazyLock::new(|| Suite::own(None).unwrap());

libfuzzer_sys::fuzz_target!(|input: (u16, u64)| {
    let (index, seed) = input;
    let Some((group, rule)) = OWN.rules().nth(usize::from(index) % OWN.count()) else { return };
    let verdict = ingot_prove::test(&group.model, rule, seed, 30);
    assert!(verdict.status <= Status::Dead, "{}: {verdict:?}", rule.place);
    let mut campaign = Campaign::default();
    campaign.instances(group, rule, &mut Random(seed));
    if let Some(failure) = campaign.failures.first() {
        panic!("{failure}");
    }
});
