//! Watches a test binary, so that neither it nor a process that it leaves behind can hold up the rest.

use std::io::{self, Read};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(200);

pub struct Limits {
    pub running: Duration,
    /// For the output to stay open after the binary has exited.
    pub lingering: Duration,
}

impl Limits {
    pub const NONE: Limits = Limits { running: Duration::MAX, lingering: Duration::MAX };

    /// A binary ends itself at its timeout, with a traceback, unless it hangs before or after its tests.
    pub fn for_timeout(timeout: Duration) -> Limits {
        let lingering = (timeout / 10).max(Duration::from_secs(5));
        Limits { running: timeout.saturating_add(lingering.max(Duration::from_secs(60))), lingering }
    }
}

pub enum End {
    Exited(ExitStatus),
    /// It was still running at the limit, and has been killed.
    Overran(Duration),
    /// It exited, but another process holds its output.
    LeftOutputOpen(Duration),
}

/// Hands what the command prints to `take` as it comes.
pub fn watch(mut command: Command, limits: Limits, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<End> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // It holds the pipe open.
    drop(command);
    let (chunks, start, mut lingered) = (read_in_background(reader), Instant::now(), Duration::ZERO);
    loop {
        let before = Instant::now();
        let (received, waited) = (chunks.recv_timeout(POLL), before.elapsed());
        match received {
            Ok(chunk) => take(&chunk).inspect_err(|_| _ = child.kill())?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return child.wait().map(End::Exited),
        }
        if let Some(status) = child.try_wait()? {
            lingered += waited;
            if lingered > limits.lingering {
                return Ok(if status.success() { End::LeftOutputOpen(limits.lingering) } else { End::Exited(status) });
            }
        } else if start.elapsed() > limits.running {
            return child.kill().and_then(|()| child.wait()).map(|_| End::Overran(limits.running));
        }
    }
}

/// The thread may never end, so nothing waits for it.
fn read_in_background(mut reader: io::PipeReader) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = reader.read(&mut buffer)
            && sender.send(buffer[..count].to_vec()).is_ok()
        {}
    });
    receiver
}

/// A duration as Go writes it, such as `1h30m` or `2.5s`.
pub fn parse_duration(mut text: &str) -> Option<Duration> {
    const UNITS: [(&str, f64); 7] =
        [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let mut seconds = 0.0;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(char::is_alphabetic)?);
        let (unit, rest) = UNITS.iter().find_map(|(name, unit)| Some((unit, rest.strip_prefix(name)?)))?;
        (seconds, text) = (seconds + number.parse::<f64>().ok()? * unit, rest);
    }
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        let seconds =
            ["1h30m", "2.5s", "500ms", "0", "5 days"].map(|text| parse_duration(text).map(|it| it.as_secs_f64()));
        assert_eq!(seconds, [Some(5400.0), Some(2.5), Some(0.5), None, None]);
    }

    #[test]
    fn a_process_is_killed_at_the_limit() {
        let mut command = Command::new("sleep");
        command.arg("600");
        assert!(matches!(watch(command, Limits { running: POLL, ..Limits::NONE }, |_| Ok(())), Ok(End::Overran(POLL))));
    }
}
