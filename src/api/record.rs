use std::fmt;
use std::sync::Arc;

use ingot_base::pool::Parcel;

use super::registry::{Claim, Key, Registry, ShortName};

static RECORDS: Registry<Description> = Registry::new();

#[derive(Hash)]
pub(crate) struct Description {
    name: String,
    offsets: Vec<u64>,
    record: Parcel<ingot_ssa::Record>,
}

/// A struct or a union, laid out as C does. [`Module::define_struct`](crate::Module::define_struct) makes one.
/// It serves in every module that defines the same, while there is one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Record {
    key: Key,
    short_name: ShortName<22>,
    pub(crate) size: u64,
}

impl Record {
    /// Where the field of this index starts, in bytes.
    ///
    /// # Panics
    ///
    /// If no module defines the record any more.
    pub fn offset(self, field: usize) -> Option<u64> {
        let claim = RECORDS.find(self.key).expect("a record is used after its module is dropped");
        claim.contents.offsets.get(field).copied()
    }

    pub(crate) fn claim(record: ingot_ssa::Record) -> (Record, Arc<Claim<Description>>) {
        let offsets = record.fields.iter().map(|field| field.offset).collect();
        let claim =
            RECORDS.claim(Description { name: record.name.to_string(), offsets, record: Parcel::pack(&record) });
        (Record { key: claim.key, short_name: ShortName::new(&record.name), size: record.size }, claim)
    }

    /// Its handle in the current session.
    pub(crate) fn intern(self) -> Result<ingot_ssa::Record, String> {
        let claim =
            RECORDS.find(self.key).ok_or_else(|| format!("the record `{}` is another module's", self.label()))?;
        Ok(claim.contents.record.unpack())
    }

    /// Its name for a message.
    fn label(self) -> String {
        let long_name = || RECORDS.find(self.key).map_or("…".into(), |claim| claim.contents.name.clone());
        self.short_name.get().map_or_else(long_name, String::from)
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Record({})", self.label())
    }
}
