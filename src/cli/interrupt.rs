//! Ctrl-C reaches a program that ingot runs as well as ingot, which must stay to report how that program ends.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};

use signal_hook::consts::SIGINT;

pub struct Interrupt {
    has_come: Arc<AtomicBool>,
    caught: Once,
}

impl Default for Interrupt {
    fn default() -> Interrupt {
        Interrupt { has_come: Arc::default(), caught: Once::new() }
    }
}

impl Interrupt {
    /// From now on an interrupt does not end this process.
    pub fn leave_to_children(&self) -> io::Result<()> {
        let mut result = Ok(());
        self.caught.call_once(|| result = signal_hook::flag::register(SIGINT, self.has_come.clone()).map(drop));
        result
    }

    pub fn has_come(&self) -> bool {
        self.has_come.load(Ordering::Relaxed)
    }
}
