//! Export data as bytes: the package's path and name, then a [`pool`] that knows the packages it may refer to.
//!
//! The bytes are read only by the executable that wrote them, so the format has no version.

use std::sync::Arc;

use ingot_base::{Name, pool};
use ingot_ssa::Sym;
use ingot_types::{Package, StoredObjects};

use crate::model::imported;
use crate::{Export, FuncFacts};

impl Export {
    /// The same bytes for the same package, whichever threads compiled it and wherever its imports came from.
    pub fn encode(&self) -> Vec<u8> {
        let mut funcs: Vec<_> = self.funcs.iter().collect();
        funcs.sort_unstable_by_key(|&(&sym, _)| sym);
        let mut shared_data: Vec<_> = self.shared_data.iter().collect();
        shared_data.sort_unstable();

        let header = postcard::to_stdvec(&(self.path, self.package.name())).expect("a vector takes any value");
        let packages = visible_packages(self.package, &self.imports).into_iter().map(Package::identity);
        pool::write::<Package>(header, packages, &(self.package.objects_to_store(), funcs, shared_data, &self.written))
    }

    /// Reads what [`Export::encode`] wrote of a package with these imports. Most of it is read only when it is used,
    /// so the caller has checked the bytes against a hash.
    pub fn decode(bytes: Vec<u8>, imports: Vec<Arc<Export>>) -> Result<Export, postcard::Error> {
        let ((path, name), rest) = postcard::take_from_bytes::<(Name, Name)>(&bytes)?;
        let (package, start) = (Package::new(path, name), bytes.len() - rest.len());
        let (objects, funcs, shared_data, written): (StoredObjects, Vec<(Sym, FuncFacts)>, _, _) =
            pool::read(bytes, start, visible_packages(package, &imports).into_iter())?;
        package.complete_from_store(objects);
        Ok(Export { path, package, imports, funcs: funcs.into_iter().collect(), shared_data, written })
    }
}

/// The package, the universe, and all that it imports directly or not, by path.
fn visible_packages(package: Package, imports: &[Arc<Export>]) -> Vec<Package> {
    let mut packages: Vec<_> = imported(imports).into_keys().collect();
    packages.sort_by_cached_key(|package| package.path().as_str());
    packages.splice(..0, [package, Package::universe()]);
    packages
}
