//! The list of calls that the go command hands its compiler. Each has three lines: the caller, the callee, and then the
//! line of the call and its weight.

use crate::{Damage, LineOffset, Tally, plain_name};

pub(crate) const HEADING: &str = "GO PREPROFILE V1\n";

pub(crate) fn read(list: &[u8]) -> Result<Tally, Damage> {
    let (text, mut tally) = (String::from_utf8_lossy(list), Tally::default());
    for (index, record) in Vec::from_iter(text.lines()).chunks(3).enumerate() {
        let mut add = || {
            let &[caller, callee, numbers] = record else { return None };
            let (line, weight) = numbers.split_once(' ')?;
            tally.add_call(
                &plain_name(caller),
                LineOffset(line.parse().ok()?),
                &plain_name(callee),
                weight.parse().ok()?,
            );
            Some(())
        };
        add().ok_or_else(|| Damage(format!("the call at line {} is malformed", 2 + 3 * index)))?;
    }
    Ok(tally)
}

#[cfg(test)]
mod tests {
    use crate::{LineOffset, Profile};

    #[test]
    fn a_list_gives_its_calls_and_must_be_whole() {
        let profile = Profile::parse(b"GO PREPROFILE V1\np.F\np.G[go.shape.int]\n3 40\n").unwrap();
        assert_eq!(profile.function("p.F").unwrap().calls[&(LineOffset(3), "p.G".into())], 40);
        assert!(profile.has_hot_call_of("p.G") && !profile.has_hot_call_of("p.F"));
        assert!(Profile::parse(b"GO PREPROFILE V1\np.F\np.G\n").is_err());
    }
}
