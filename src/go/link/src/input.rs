//! Sorts the members of the packages' archives.

use object::read::archive::ArchiveFile;
use rayon::prelude::*;

use crate::object::{Object, PackageIndex};
use crate::symbols::NUMBERS_PER_PAGE;
use crate::{Error, Layer, Package};

/// A member that a C compiler or another tool made.
pub struct ForeignMember<'a> {
    pub package: PackageIndex,
    pub name: &'a [u8],
    pub bytes: &'a [u8],
}

#[derive(Default)]
pub struct Input<'a> {
    /// In the order of the packages, and then the supplements.
    pub objects: Vec<Object<'a>>,
    pub base_count: usize,
    pub foreign: Vec<ForeignMember<'a>>,
    /// A package whose C code could not be linked alone, so that its needs are unknown.
    pub unlinkable: Option<PackageIndex>,
    /// Some package has flags for its C code that only the system's linker obeys.
    pub prefers_external: bool,
}

/// How many functions of a package's archive are left for supplements.
pub fn deferred_count(archive: &[u8]) -> u32 {
    let package = Package {
        path: "",
        is_standard: false,
        layer: Layer::Main,
        identity: [0; 32],
        archive,
        supplements: Vec::new(),
    };
    let input = Input::of_package(PackageIndex(0), &package).unwrap_or_default();
    input.objects.first().map_or(0, |object| object.deferred().count() as u32)
}

impl<'a> Input<'a> {
    pub fn read(packages: &'a [Package<'a>]) -> Result<Input<'a>, Error> {
        let read = |(index, package): (usize, &'a Package)| {
            Input::of_package(PackageIndex(index), package)
                .ok_or_else(|| Error(format!("{}: malformed archive", package.path)))
        };
        let parts: Vec<Input> = packages.par_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        let (mut all, mut supplements) = (Input::default(), Vec::new());
        for mut part in parts {
            supplements.extend(part.objects.drain(part.base_count..));
            all.objects.extend(part.objects);
            all.foreign.extend(part.foreign);
            all.unlinkable = all.unlinkable.or(part.unlinkable);
            all.prefers_external |= part.prefers_external;
        }
        all.base_count = all.objects.len();
        all.objects.extend(supplements);
        let mut next = NUMBERS_PER_PAGE;
        for object in &mut all.objects {
            object.first = next;
            next = (next + object.symbol_count()).next_multiple_of(NUMBERS_PER_PAGE);
        }
        Ok(all)
    }

    fn of_package(index: PackageIndex, package: &'a Package) -> Option<Input<'a>> {
        let mut input = Input::default();
        for member in ArchiveFile::parse(package.archive).ok()?.members() {
            let member = member.ok()?;
            let (name, bytes) = (member.name(), member.data(package.archive).ok()?);
            // A name that fills its field has been cut, and may have lost its extension.
            let is_object = name.len() >= 16 || name.ends_with(b".o") || name.ends_with(b".syso");
            match name {
                b"dynimportfail" => input.unlinkable = Some(index),
                b"preferlinkext" => input.prefers_external = true,
                _ if !is_object => {}
                _ if bytes.starts_with(b"go object ") => {
                    input.objects.push(Object::parse(index, input.objects.len() as u32, bytes)?);
                }
                _ => input.foreign.push(ForeignMember { package: index, name, bytes }),
            }
        }
        input.base_count = input.objects.len();
        for supplement in &package.supplements {
            input.objects.push(Object::parse(index, 0, supplement)?);
        }
        Some(input)
    }
}
